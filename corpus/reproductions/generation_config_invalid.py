from _transformers import model


def save(do_sample):
    trained = model()
    trained.generation_config.temperature = 0.6
    trained.generation_config.do_sample = do_sample
    trained.save_pretrained("model")


def fails():
    save(do_sample=False)


def fixed():
    save(do_sample=True)
