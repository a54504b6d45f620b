"""Measure what `torchmedic run --inspect` costs a Python that never imports torch, and a ResNet-18 step.

inspect_cost.py BINARY PYTHON [--rounds 3]

PYTHON needs torch and torchvision. The times are the CPU's, of all of a process's threads.
"""

import argparse
import os
import statistics
import subprocess
import tempfile

STARTS = """
import resource, subprocess, sys
for _ in range(100):
    subprocess.run([sys.executable, "-c", "pass"], check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print((usage.ru_utime + usage.ru_stime) / 100)
"""

# Images of 32 by 32 in small batches make a short step, in which the probe's share is large.
STEPS = """
import statistics, sys, time, torch, torchvision
torch.manual_seed(0)
model = torchvision.models.resnet18(num_classes=10)
optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
images, labels = torch.randn(8, 3, 32, 32), torch.randint(10, (8,))
times = []
for _ in range(45):
    start = time.process_time()
    optimizer.zero_grad()
    torch.nn.functional.cross_entropy(model(images), labels).backward()
    optimizer.step()
    times.append(time.process_time() - start)
print(sum(times[:5]), statistics.median(times[5:]))
"""

# The same hooks, around layers that do next to no work: what a step costs where launches bound it.
HOOKS = """
import statistics, time, torch
model = torch.nn.Sequential(*(torch.nn.Identity() for _ in range(67)), torch.nn.Linear(1, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.0)
times = []
for _ in range(2000):
    start = time.process_time()
    model(torch.ones(1)).sum().backward()
    optimizer.step()
    times.append(time.process_time() - start)
print(statistics.median(times[5:]))
"""


def milliseconds(command: list[str]) -> list[float]:
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return [float(seconds) * 1000 for seconds in done.stdout.split()]


def compare(binary: str, python: str, program: str, names: list[str], rounds: int) -> None:
    plain, inspected = [], []
    for _ in range(rounds):
        plain.append(milliseconds([python, "-c", program]))
        inspected.append(milliseconds([binary, "run", "--inspect", "--", python, "-c", program]))
    for index, name in enumerate(names):
        without = statistics.median(times[index] for times in plain)
        added = statistics.median(times[index] for times in inspected) - without
        print(
            f"{name}: {without:.2f} ms, {added:+.2f} ms ({added / without:+.1%}) with --inspect", flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("python")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(TORCHMEDIC_HOME=home, OMP_NUM_THREADS="1")
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        compare(arguments.binary, arguments.python, STARTS, ["Python without torch"], arguments.rounds)
        names = ["ResNet-18, first five steps", "ResNet-18, each later step", "A step of 69 empty modules"]
        compare(arguments.binary, arguments.python, STEPS + HOOKS, names, arguments.rounds)


if __name__ == "__main__":
    main()
