from _transformers import trainer


def train(metric):
    trainer(eval_strategy="epoch", save_strategy="epoch", metric_for_best_model=metric).train()


def fails():
    train("accuracy")


def fixed():
    train("loss")
