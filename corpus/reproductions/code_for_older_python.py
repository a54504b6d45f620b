import subprocess
import sys
from pathlib import Path


def run(argument: str) -> None:
    Path("batches.py").write_text(f"def move(x):\n    return x.cuda({argument}=True)\n")
    Path("train.py").write_text("import batches\n")
    sys.exit(subprocess.run([sys.executable, "train.py"], check=False).returncode)


def fails() -> None:
    run("async")


def fixed() -> None:
    run("non_blocking")
