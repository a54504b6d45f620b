from _lightning import Net, fit


class Wide(Net):
    def __init__(self, width):
        super().__init__()


def load(**arguments):
    fit(Wide(8)).save_checkpoint("last.ckpt")
    Wide.load_from_checkpoint("last.ckpt", **arguments)


def fails():
    load()


def fixed():
    load(width=8)
