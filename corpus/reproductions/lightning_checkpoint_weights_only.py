from _lightning import Net, fit, loader, trainer


def fails():
    fit(Net()).save_checkpoint("last.ckpt", weights_only=True)
    trainer(max_epochs=2).fit(Net(), loader(), ckpt_path="last.ckpt")


def fixed():
    fit(Net()).save_checkpoint("last.ckpt", weights_only=True)
    fit(Net.load_from_checkpoint("last.ckpt"))
