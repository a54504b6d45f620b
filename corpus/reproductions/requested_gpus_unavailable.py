from _lightning import trainer


def fails():
    trainer(accelerator="gpu")


def fixed():
    trainer(accelerator="auto", devices="auto")
