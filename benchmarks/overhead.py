"""Print the ratios by which the gate's speed is judged: `python -m benchmarks.overhead`.

Commands run in new processes and an empty folder. Their CPU time includes every worker. That of
their own fits is the time inside the estimator, for each fit that was judged.
"""

import argparse
import compileall
import os
import runpy
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
MEDIAN = "robustcheck audit numpy:median --param axis=0 --task mean --claim breakdown:0.25"
HUBER = "robustcheck audit sklearn.linear_model:HuberRegressor"


def timed(*words, allowed=(0,)):
    """Run Python, and return its wall time, its CPU time and its last line of output."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "properties", Path(folder, "properties"))
        start, before = time.perf_counter(), sum(os.times()[2:4])
        done = subprocess.run(
            [sys.executable, *words],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(ROOT)},
            capture_output=True,
            text=True,
        )
        wall, cpu = time.perf_counter() - start, sum(os.times()[2:4]) - before
    if done.returncode not in allowed:
        raise SystemExit(done.stdout + done.stderr)
    return wall, cpu, done.stdout.rstrip().rpartition("\n")[2]


def count_fits():
    """Return a list, which from now on gets the CPU seconds of each fit."""
    from robustcheck._engine.worker.isolation import Isolation

    seconds, run = [], Isolation.run

    def counted(self, request):
        outcome = run(self, request)
        seconds.append(outcome.seconds)
        return outcome

    Isolation.run = counted
    return seconds


def counting_fits():
    """Run the command in the arguments, and then print the CPU seconds of its fits."""
    seconds = count_fits()
    del sys.argv[0]
    try:
        runpy.run_module(sys.argv[0], run_name="__main__")
    finally:
        print(f"\n{sum(seconds)}")


def over_its_fits(command, allowed=(0,)):
    code = "from benchmarks.overhead import counting_fits; counting_fits()"
    _, cpu, fits = timed("-c", code, *command.split(), allowed=allowed)
    return cpu / float(fits)


def wide_audit(columns):
    """Audit the median of 25 wide rows. Print its time over that of its fits, and its GB."""
    import resource

    import numpy as np

    import robustcheck as rc

    shape = rc.Domain(min_rows=25, max_rows=25, min_dim=columns)
    claims, seconds = [rc.Breakdown(0.25)], count_fits()
    median = rc.Subject(lambda X: np.median(X, axis=0), task="mean", claims=claims, domain=shape)
    start = time.perf_counter()
    assert rc.audit(median).ok
    peaks = [
        resource.getrusage(who).ru_maxrss
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    ]
    print((time.perf_counter() - start) / sum(seconds), sum(peaks) * 1024 / 1e9)


def wide(columns):
    last = timed("-c", f"from benchmarks.overhead import wide_audit; wide_audit({columns})")[2]
    return [float(word) for word in last.split()]


def median_audit():
    # They take turns, so that a busy spell of the machine falls on both.
    commands = ["-m", *MEDIAN.split()], ["-c", "import sklearn.linear_model"]
    ours, theirs = zip(*([timed(*each)[0] for each in commands] for _ in range(3)), strict=True)
    return min(ours) / min(theirs)


def rows():
    """Return the work, what it is held against, the target and the function, by name."""
    from benchmarks import growth, speed_distances, speed_optima

    return {
        "median": (
            "Audit of the median's `Breakdown`, wall time",
            "importing `sklearn.linear_model`",
            1,
            median_audit,
        ),
        # It is known to break the contract.
        "huber": (
            "Survey of HuberRegressor, CPU",
            "its own fits",
            1.5,
            lambda: over_its_fits(HUBER, allowed=(0, 1)),
        ),
        "properties": (
            "`pytest properties`, CPU",
            "its own fits",
            3,
            lambda: over_its_fits("pytest properties"),
        ),
        "erm": (
            "Robust-ERM regression, 30 x 3",
            "cvxpy",
            1 / 8,
            speed_optima.small_regression_ratio,
        ),
        "move": (
            "`worst_move`, 1,000,000 x 10, peak memory",
            "the data",
            3,
            growth.worst_move_memory_ratio,
        ),
        "distance": (
            "`wasserstein_inf`, 20,000 x 10, a moved copy",
            "the release",
            0.25,
            speed_distances.moved_copy_ratio,
        ),
        "wide": (
            "Audit of the median's `Breakdown`, 25 x 100,000, wall time",
            "its own fits",
            3,
            lambda: wide(100_000)[0],
        ),
        "widest": (
            "The same at 25 x 1,000,000, peak memory of the gate and its worker",
            "1 GB",
            4,
            lambda: wide(1_000_000)[1],
        ),
    }


def main():
    from benchmarks.runs import select

    parser, table = argparse.ArgumentParser(description=__doc__), rows()
    parser.add_argument("names", nargs="*", help=f"{', '.join(table)} (default: all)")
    chosen = select(parser, parser.parse_args().names, table)
    compileall.compile_dir(ROOT / "robustcheck", quiet=1)  # as an installation does
    print("| Work | Against | Ratio | Target |\n|---|---|---|---|")
    for work, against, target, measure in chosen:
        ratio = measure()
        missed = ", **missed**" if ratio > target else ""
        print(f"| {work} | {against} | {ratio:.3g} | {target:g}{missed} |", flush=True)


if __name__ == "__main__":
    main()
