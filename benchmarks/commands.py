"""Time whole commands, from start to exit: `python -m benchmarks.commands`.

Each is also given as a multiple of the time that Python takes to import scikit-learn's linear
models, which carries over to other machines better than seconds do.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MEDIAN = "robustcheck audit numpy:median --param axis=0 --task mean"
COMMANDS = [
    f"{MEDIAN} --claim breakdown:0.25",
    MEDIAN,
    "robustcheck audit sklearn.linear_model:HuberRegressor",
    "pytest properties",
    "pytest properties -n 2",
]


def seconds(words, folder):
    start = time.perf_counter()
    done = subprocess.run([sys.executable, *words], cwd=folder, capture_output=True, text=True)
    if done.returncode > ("Huber" in words[-1]):  # only it is known to break the contract
        raise SystemExit(done.stdout + done.stderr)
    return time.perf_counter() - start


def main():
    print("| Command | Seconds | Imports of scikit-learn |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(Path(__file__).parents[1] / "properties", Path(folder, "properties"))
        unit = min(seconds(["-c", "import sklearn.linear_model"], folder) for _ in range(3))
        for command in COMMANDS:
            taken = seconds(["-m", *command.split()], folder)
            print(f"| `{command}` | {taken:.1f} | {taken / unit:.0f} |", flush=True)


if __name__ == "__main__":
    main()
