from _hydra import run


def fails():
    run("optimizer: {lr: 0.1}", "lr=0.01")


def fixed():
    run("optimizer: {lr: 0.1}", "optimizer.lr=0.01")
