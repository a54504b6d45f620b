from _transformers import rows, trainer


def fails():
    trainer(rows().rename_column("labels", "target")).train()


def fixed():
    trainer(rows()).train()
