"""Count the audits that fail a correct estimator: `python -m benchmarks.soundness`.

The audits cycle through the correct estimators of the zoo, with a new seed for each round. The
obvious gate runs beside the first rounds, on the estimators that it has a test for.
"""

import robustcheck as rc
from benchmarks import obvious_gate, runs
from benchmarks.zoo import CORRECT

OBVIOUS_ROUNDS = 3


def trial(subject, seed, compare):
    """Return the audit's report, and the obvious gate's verdict or None if it did not run."""
    compare = compare and obvious_gate.claim_of(subject)
    obvious = obvious_gate.run(subject, seed=seed).failed if compare else None
    return rc.audit(subject, seed=seed), obvious


def main():
    parser = runs.options(__doc__)
    parser.add_argument("--audits", type=runs.positive, default=1000, help="(default: 1000)")
    arguments = parser.parse_args()
    subjects = runs.select(parser, arguments.names, {subject.name: subject for subject in CORRECT})
    rounds = (divmod(audit, len(subjects)) for audit in range(arguments.audits))
    tasks = [(subjects[i], arguments.seed + lap, lap < OBVIOUS_ROUNDS) for lap, i in rounds]
    alarms = untested = decided = undecided = 0
    obvious_alarms = []
    for report, obvious in runs.spread(trial, tasks, arguments.jobs):
        alarms += bool(report.failures)
        untested += not report.ok and not report.failures
        if obvious is not None:
            obvious_alarms.append(obvious)
        for result in report.results:
            if result.kind == "claim":
                decided += result.decided
                undecided += result.undecided
            if not result.ok:
                why = result.counterexample.message if result.counterexample else result.note
                where = f"{report.subject}, seed {report.seed}, {result.check}"
                print(f"{result.verdict.upper():<10} {where}: {why}", flush=True)
    runs.print_share("audits with a false alarm", alarms, len(tasks))
    runs.print_share("other audits that left a claim untested", untested, len(tasks))
    runs.print_share("cases of claims left undecided", undecided, decided + undecided)
    runs.print_share("false alarms of the obvious gate", sum(obvious_alarms), len(obvious_alarms))


if __name__ == "__main__":
    main()
