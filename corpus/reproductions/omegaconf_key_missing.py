from _hydra import run


def fails():
    run("lr: 0.1", task=lambda config: config.seed)


def fixed():
    run("lr: 0.1", "+seed=1", task=lambda config: config.seed)
