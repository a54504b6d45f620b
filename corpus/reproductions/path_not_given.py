import os


def fails() -> None:
    os.path.join(os.getenv("RUN_FOLDER"), "best.pth")


def fixed() -> None:
    os.environ["RUN_FOLDER"] = "runs"
    fails()
