"""Audit every certifier of the zoo on several seeds: `python -m benchmarks.certifiers`."""

import contextlib
import os
import statistics

import robustcheck as rc
from benchmarks import runs
from benchmarks.zoo import certifiers
from robustcheck._claims import model_questions


def trial(subject, seed):
    """Return the certificate's result, whether the audit is ok, and its CPU seconds."""
    model_questions._radii.cache_clear()  # or one audit would pay for the next
    start = sum(os.times()[:4])
    report = rc.audit(subject, seed=seed)
    (result,) = (each for each in report.results if each.check == "certificate-sound")
    return result, report.ok, sum(os.times()[:4]) - start


def main():
    parser = runs.options(__doc__)
    parser.add_argument("--seeds", type=runs.positive, default=10, help="(default: 10)")
    arguments = parser.parse_args()
    entries = {each.name: (each, True) for each in certifiers.CORRECT}
    entries |= {each.subject.name: (each.subject, False) for each in certifiers.FAULTY}
    chosen = runs.select(parser, arguments.names, entries)
    seeds = range(arguments.seed, arguments.seed + arguments.seeds)
    tasks = [(subject, seed) for subject, _ in chosen for seed in seeds]
    right = {True: [], False: []}
    with contextlib.closing(runs.spread(trial, tasks, arguments.jobs)) as trials:
        for subject, sound in chosen:
            results, oks, seconds = zip(*(next(trials) for _ in seeds), strict=True)
            refuted = [getattr(each.counterexample, "kind", "") == "violation" for each in results]
            right[sound] += (verdicts := oks if sound else refuted)
            print(
                f"{subject.name:<38}{sum(verdicts):>3}/{len(seeds)} right, "
                f"{statistics.median(seconds):4.1f} s (median), {max(seconds):4.1f} s at most, "
                f"{sum(each.undecided for each in results)} of "
                f"{sum(each.decided + each.undecided for each in results)} cases undecided",
                flush=True,
            )
    runs.print_share("audits of sound certifiers that pass", sum(right[True]), len(right[True]))
    runs.print_share("audits of unsound ones that refute", sum(right[False]), len(right[False]))


if __name__ == "__main__":
    main()
