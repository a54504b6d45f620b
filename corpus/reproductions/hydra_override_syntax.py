from _hydra import run


def fails():
    run("checkpoint: null", "checkpoint=epoch=3.ckpt")


def fixed():
    run("checkpoint: null", 'checkpoint="epoch=3.ckpt"')
