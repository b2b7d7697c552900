"""Reproduce the figures of docs/benchmarks.md: `python -m benchmarks [NAME ...]`.

They run one after another, each in a new process. Leave the machine idle meanwhile.
"""

import argparse
import subprocess
import sys

JOBS = ["--jobs", "2"]
BENCHMARKS = {
    "overhead": [],
    "speed_optima": [],
    "speed_distances": [],
    "speed_radii": [],
    "speed_audit": [],
    "growth": [],
    "commands": [],
    "hinge": [],
    "adversary": [],
    "certifiers": JOBS,
    "power": JOBS,
    "soundness": JOBS,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    names = parser.parse_args().names or list(BENCHMARKS)
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"{', '.join(sorted(unknown))} is not one of {', '.join(BENCHMARKS)}")
    for name in names:
        print(f"\n== {name}", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *BENCHMARKS[name]], check=True)


if __name__ == "__main__":
    main()
