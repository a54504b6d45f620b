import subprocess
import sys
from pathlib import Path

ADVICE = {"fails": "has no `trainer`", "fails_on_a_package": "no `__main__.py`"}


def python(*arguments, folder="."):
    print("Starting torch", flush=True)
    sys.exit(subprocess.run([sys.executable, *arguments], cwd=folder, check=False).returncode)


def write_project():
    Path("project/trainer").mkdir(parents=True)
    Path("project/trainer/__init__.py").touch()
    Path("project/trainer/fit.py").touch()


def fails():
    write_project()
    python("-m", "trainer.fit")


def fixed():
    write_project()
    python("-m", "trainer.fit", folder="project")


def fails_on_a_package():
    write_project()
    python("-m", "trainer", folder="project")


def fixed_on_a_package():
    fixed()
