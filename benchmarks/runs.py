"""What the power and soundness benchmarks share: options, spreading audits, and printing."""

import argparse
import sys

from joblib.externals import loky


def options(description):
    """Return a parser with the options of every benchmark over the zoo."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", help="estimators to audit (default: all)")
    parser.add_argument("--seed", type=int, default=0, help="the first seed (default: 0)")
    parser.add_argument("--jobs", type=positive, default=1, help="audits at once (default: 1)")
    return parser


def positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} must be at least 1")
    return int(text)


def select(parser, names, entries):
    """Return the values of `entries` that are named, or all of them."""
    if unknown := [name for name in names if name not in entries]:
        parser.error(f"no estimator in the zoo is called {', '.join(unknown)}")
    return [entries[name] for name in names or entries]


def spread(function, tasks, jobs):
    """Yield `function(*task)` for each task in order, counting them on a terminal."""
    with loky.ProcessPoolExecutor(jobs) as pool:
        for done, result in enumerate(pool.map(function, *zip(*tasks, strict=True)), 1):
            if sys.stderr.isatty():
                print(f"{done}/{len(tasks)}", end="\r", file=sys.stderr)
            yield result


def print_share(label, count, total):
    print(f"{label:<52}{count:>6}/{total:<8}{f'{count / total:.1%}' if total else '-':>6}")
