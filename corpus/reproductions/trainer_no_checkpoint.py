from _transformers import trainer
from transformers.trainer_utils import get_last_checkpoint


def fails():
    trainer().train(resume_from_checkpoint=True)


def fixed():
    trainer().train(resume_from_checkpoint=get_last_checkpoint("out"))
