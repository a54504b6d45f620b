"""Times `torchmedic check` on a 2,000-line training script, and the server on an edit in a large project.

Usage: check.py BINARY [FOLDER...]

The script is far denser in models, loops and mistakes than real code, so that every check has work. Files of
about that length in the folders are timed too.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from server import Bench, spread, timed

LINES = 2000
COPIES = 20
RUNS = 15
FILE_TARGET_MS = 10
PROJECT_FILES = 1000
EDIT_TARGET_MS = 50

SHARED_MODEL = """from torch import nn

class Shared(nn.Module):
    def forward(self, x):
        return x.softmax(1)
"""

FLAT_EXPERIMENT = """model = nn.Linear(8, 2).to(device)
optimizer = torch.optim.Adam(model.parameters())
for inputs, labels in loader:
    loss = F.cross_entropy(model(inputs), labels)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    total += loss.item()
"""

HEADER = """import time

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader

device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
"""

EXPERIMENT = '''

class Net{n}(nn.Module):
    """A small classifier."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.blocks = nn.ModuleList([nn.Conv2d(width, width, 3, padding=1) for _ in range(4)])
        self.head = nn.Linear(width, classes)

    def forward(self, x):
        for block in self.blocks:
            x = x + F.relu(block(x))
        x = F.dropout(x.mean(dim=(2, 3)), 0.1, training=self.training)
        return self.head(x)


@torch.no_grad()
def evaluate{n}(model, loader):
    model.eval()
    right = 0
    for images, labels in loader:
        right += (model(images.to(device)).argmax(1).cpu() == labels).sum().item()
    return right / len(loader.dataset)


def train{n}(data, epochs):
    model = Net{n}(64, 10).to(device)
    loader = DataLoader(data, batch_size=32, shuffle=True)
    criterion = nn.CrossEntropyLoss()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
    scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 10)
    for epoch in range(epochs):
        model.train()
        start, total = time.time(), 0.0
        for images, labels in loader:
            images, labels = images.to(device), labels.to(device)
            optimizer.zero_grad()
            loss = criterion(model(images), labels)
            loss.backward()
            optimizer.step()
            # The mistake to find.
            total += loss
        scheduler.step()
        print(epoch, total, evaluate{n}(model, loader), time.time() - start)
'''


def script() -> tuple[str, int]:
    """The source, and the number of mistakes in it."""
    count = (LINES - HEADER.count("\n")) // EXPERIMENT.count("\n")
    text = HEADER + "".join(EXPERIMENT.format(n=n) for n in range(count))
    return text + "print(device)\n" * (LINES - text.count("\n")), count


def median_ms(binary: Path, folder: Path, expected: int | None) -> float:
    command = [str(binary), "check", "--format", "json"]
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        output = subprocess.check_output(command, cwd=folder)
        times.append((time.perf_counter() - start) * 1000)
        if expected is not None and len(json.loads(output)["findings"]) != expected:
            sys.exit(f"expected {expected} findings in {folder}")
    return statistics.median(times)


def is_comparable(file: Path) -> bool:
    source = file.read_bytes()
    return abs(source.count(b"\n") - LINES) <= LINES / 20 and b"import torch" in source


def per_file_ms(binary: Path, folder: Path, source: bytes, expected: int | None) -> tuple[float, float]:
    """The time of a whole run on one file, and what each further file like it adds."""
    one, many = Path(tempfile.mkdtemp(dir=folder)), Path(tempfile.mkdtemp(dir=folder))
    (one / "train.py").write_bytes(source)
    for number in range(COPIES + 1):
        (many / f"train{number}.py").write_bytes(source)
    whole = median_ms(binary, one, expected)
    return whole, (median_ms(binary, many, expected and expected * (COPIES + 1)) - whole) / COPIES


def flat_script_ms(binary: Path, folder: Path, lines: int) -> float:
    """The time for a script with no functions that reuses its names, as an exported notebook does."""
    project = Path(tempfile.mkdtemp(dir=folder))
    (project / "train.py").write_text(HEADER + FLAT_EXPERIMENT * (lines // FLAT_EXPERIMENT.count("\n")))
    return median_ms(binary, project, 0)


def write_project(folder: Path) -> str:
    """A model that every other file imports and trains. Gives the text of the last of those."""
    (folder / "pyproject.toml").touch()
    (folder / "shared.py").write_text(SHARED_MODEL)
    text = ""
    for number in range(1, PROJECT_FILES):
        neighbour = f"from group{(number - 1) // 50}.run{number - 1} import train0 as earlier\n"
        experiments = "".join(EXPERIMENT.format(n=n) for n in range(4)).replace("+= loss", "+= loss.item()")
        text = (
            "from shared import Shared\n" + neighbour + HEADER + experiments.replace("Net0(64", "Shared(64")
        )
        path = folder / f"group{number // 50}" / f"run{number}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text(text + "earlier(data, 1)\n")
    return text


def edits_in_project(binary: Path, folder: Path) -> list[float]:
    """The times from an edit of the model to the diagnostics of an open file that trains it."""
    last = PROJECT_FILES - 1
    name, text = f"group{last // 50}/run{last}.py", write_project(folder)
    times: list[float] = []
    with Bench(binary, folder / "data", folder).editor() as editor:
        editor.open(name, text)
        editor.diagnostics(name, 0)
        editor.open("shared.py", SHARED_MODEL)
        for version in range(1, 2 * RUNS + 1):
            has_mistake = version % 2 == 0
            new = SHARED_MODEL if has_mistake else SHARED_MODEL.replace(".softmax(1)", "")
            document = {"uri": editor.uri("shared.py"), "version": version}
            with timed(times):
                editor.send(
                    "textDocument/didChange", {"textDocument": document, "contentChanges": [{"text": new}]}
                )
                editor.diagnostics(name, 0, present=has_mistake)
    return times


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    binary, *libraries = (Path(argument).resolve() for argument in sys.argv[1:])
    source, mistakes = script()
    real_files = [file for library in libraries for file in library.rglob("*.py") if is_comparable(file)]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        whole, each = per_file_ms(binary, folder, source.encode(), mistakes)
        without_torch = source.replace("torch", "other").replace("backward", "other")
        _, skipped = per_file_ms(binary, folder, without_torch.encode(), 0)
        times = [per_file_ms(binary, folder, file.read_bytes(), None)[1] for file in real_files]
        flat, longer = (flat_script_ms(binary, folder, lines) for lines in (LINES, 10 * LINES))
        edits = edits_in_project(binary, Path(tempfile.mkdtemp(dir=folder)))
    print(f"{LINES} dense lines, {mistakes} findings: {each:.1f} ms (target: under {FILE_TARGET_MS})")
    print(f"the same, with the process's start-up: {whole:.1f} ms")
    print(f"{LINES} lines that do not use torch: {skipped:.2f} ms")
    print(f"a flat script: {flat:.1f} ms, and {longer:.1f} ms at ten times the length")
    print(f"an edit in a project of {PROJECT_FILES} files: {spread(edits)} (target: under {EDIT_TARGET_MS})")
    if times:
        print(f"{len(times)} real files: median {statistics.median(times):.1f}, worst {max(times):.1f} ms")


if __name__ == "__main__":
    main()
