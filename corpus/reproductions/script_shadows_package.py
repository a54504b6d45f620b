import subprocess
import sys
from pathlib import Path


def run_as(name: str) -> None:
    Path(name).write_text("from safetensors import safe_open\n")
    sys.exit(subprocess.run([sys.executable, name], check=False).returncode)


def fails() -> None:
    run_as("safetensors.py")


def fixed() -> None:
    run_as("convert.py")
