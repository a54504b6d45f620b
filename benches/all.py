"""Run every benchmark. Needs Linux, ripgrep, GNU time and 6 GB in the temporary folder.

all.py BINARY
"""

import subprocess
import sys
import tempfile
from pathlib import Path


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as threads:
        # The server is measured with the 100,000 threads that the forum's benchmark imports.
        for name, *extra in (["scan"], ["check"], ["forum", "--keep-in", threads], ["server", threads]):
            print(f"\n{name}", flush=True)
            script = Path(__file__).with_name(f"{name}.py")
            subprocess.run([sys.executable, str(script), sys.argv[1], *extra], check=True)


if __name__ == "__main__":
    main()
