from datasets import Audio, Dataset


def first_row(audio):
    return Dataset.from_dict({"audio": [{"bytes": b"RIFF", "path": "a.wav"}]}).cast_column("audio", audio)[0]


def fails():
    first_row(Audio())


def fixed():
    first_row(Audio(decode=False))
