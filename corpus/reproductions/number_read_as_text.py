import yaml


def decay(settings: str) -> float:
    return yaml.safe_load(settings)["lr"] / 10


def fails() -> None:
    decay("lr: 1e-4")


def fixed() -> None:
    decay("lr: 1.0e-4")
