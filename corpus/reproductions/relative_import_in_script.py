import subprocess
import sys
from pathlib import Path


def run(*arguments: str) -> None:
    Path("nets").mkdir()
    Path("nets/head.py").write_text("WIDTH = 8\n")
    Path("nets/train.py").write_text("from .head import WIDTH\n")
    sys.exit(subprocess.run([sys.executable, *arguments], check=False).returncode)


def fails() -> None:
    run("nets/train.py")


def fixed() -> None:
    run("-m", "nets.train")
