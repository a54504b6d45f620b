from _transformers import CHAT, QUIET, TEMPLATE, saved, tokenizer
from datasets import Dataset
from trl import SFTConfig, SFTTrainer


def prepare(columns, **options):
    chat = tokenizer(chat_template=TEMPLATE)
    SFTTrainer(
        saved(),
        SFTConfig(**QUIET, **options),
        train_dataset=Dataset.from_dict(columns),
        processing_class=chat,
    )


def fails():
    prepare({"messages": [CHAT]}, assistant_only_loss=True)


def fixed():
    prepare({"prompt": [CHAT[:1]], "completion": [CHAT[1:]]})
