"""Count the faults of the zoo that an audit catches: `python -m benchmarks.power`.

Each is audited once, with the default profile and the extreme domain. A fault is caught by its
claim when the claim's own inequality is broken, and not just by an exception, a hang or a NaN.
"""

import robustcheck as rc
from benchmarks import obvious_gate, runs
from benchmarks.zoo import FAULTY

ROWS, COLUMNS = 10, 5


def trial(fault, seed):
    """Return the audit's failures, and the obvious gate's verdict or None if it has no test."""
    subject = fault.subject
    obvious = (
        obvious_gate.run(subject, seed=seed).failed if obvious_gate.claim_of(subject) else None
    )
    return rc.audit(subject, seed=seed).failures, obvious


def breaks_claim(result):
    return result.claim is not None and result.counterexample.kind == "violation"


def is_small(result):
    sample = result.counterexample.sample
    return sample.rows <= ROWS and sample.dim <= COLUMNS


def main():
    parser = runs.options(__doc__)
    arguments = parser.parse_args()
    faults = runs.select(parser, arguments.names, {fault.subject.name: fault for fault in FAULTY})
    caught, by_claim, small, compared = [], [], [], []
    trials = runs.spread(trial, [(fault, arguments.seed) for fault in faults], arguments.jobs)
    for fault, (failures, obvious) in zip(faults, trials, strict=True):
        caught.append(bool(failures))
        small.extend(map(is_small, failures))
        if fault.subject.claims:
            by_claim.append(any(map(breaks_claim, failures)))
        if obvious is not None:
            compared.append((bool(failures), obvious))
        for result in failures:
            if not is_small(result):
                shape = "{} x {}".format(*result.counterexample.sample.X.shape)
                print(f"LARGE          {fault.subject.name}: {result.check}, {shape}", flush=True)
        if not failures:
            print(f"MISSED         {fault.subject.name}: {fault.why}", flush=True)
        elif fault.subject.claims and not by_claim[-1]:
            message = failures[0].counterexample.message
            print(f"CONTRACT ONLY  {fault.subject.name}: {message}", flush=True)
    for label, flags in {
        "faults caught": caught,
        "faults with a claim, caught by that claim": by_claim,
        f"counterexamples within {ROWS} rows and {COLUMNS} columns": small,
        "where the obvious gate applies, caught by the audit": [ours for ours, _ in compared],
        "where the obvious gate applies, caught by that gate": [theirs for _, theirs in compared],
    }.items():
        runs.print_share(label, sum(flags), len(flags))


if __name__ == "__main__":
    main()
