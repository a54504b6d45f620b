from omegaconf import OmegaConf


def steps():
    return OmegaConf.create({"steps": "${times:3,4}"}).steps


def fails():
    steps()


def fixed():
    OmegaConf.register_new_resolver("times", lambda a, b: a * b)
    steps()
