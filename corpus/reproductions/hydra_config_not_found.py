from _hydra import run


def fails():
    run("defaults: [_self_, optimizer: adamw]")


def fixed():
    run("defaults: [_self_, optimizer: adam]")
