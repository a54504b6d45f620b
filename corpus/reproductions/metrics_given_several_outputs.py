from _transformers import trainer


def evaluate(choose):
    def compute_metrics(eval_pred):
        logits = choose(eval_pred.predictions)
        return {"first": int(logits.argmax(-1)[0, 0])}

    evaluator = trainer()
    evaluator.model.config.output_hidden_states = True
    evaluator.compute_metrics = compute_metrics
    evaluator.evaluate()


def fails():
    evaluate(lambda predictions: predictions)


def fixed():
    evaluate(lambda predictions: predictions[0])
