import os
import subprocess
import sys
from pathlib import Path

from registry import quiet


@quiet()
def the_users_sitecustomize_runs_and_the_path_is_theirs():
    Path("own").mkdir()
    Path("own/sitecustomize.py").write_text("MARK = 'own'")
    path = os.pathsep.join([*filter(None, [os.environ.get("PYTHONPATH")]), "own"])
    program = "import sys, sitecustomize; print('result:', sitecustomize.MARK, len(sys.path), 'torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], env={**os.environ, "PYTHONPATH": path}, check=True)
