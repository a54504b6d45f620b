from _transformers import trainer


def fails():
    trainer(load_best_model_at_end=True)


def fixed():
    trainer(load_best_model_at_end=True, eval_strategy="epoch", save_strategy="epoch", save_total_limit=2)
