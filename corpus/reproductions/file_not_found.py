from pathlib import Path


def fails() -> None:
    Path("runs/loss.txt").write_text("0.5")


def fixed() -> None:
    Path("runs").mkdir(parents=True, exist_ok=True)
    fails()
