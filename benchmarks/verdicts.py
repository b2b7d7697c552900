"""Show that a change keeps every verdict: `python -m benchmarks.verdicts --file FILE`.

It audits the zoo and the references, and notes each check's verdict, fit count and counterexample.
The first run writes FILE. Later runs compare with it, and exit with 1 on any difference.
"""

import json
import sys
import tempfile
from pathlib import Path

import robustcheck as rc
from benchmarks import runs
from benchmarks.zoo import CORRECT, FAULTY
from properties.references import REFERENCES

SUBJECTS = {
    f"{group}/{subject.name}": subject
    for group, subjects in {
        "reference": REFERENCES,
        "correct": CORRECT,
        "faulty": [fault.subject for fault in FAULTY],
    }.items()
    for subject in subjects
}


def stored(example):
    with tempfile.TemporaryDirectory() as folder:
        return json.loads(example.save(Path(folder, "example.json")).read_text())


def verdicts(name, seed):
    return [
        {
            "check": result.check,
            "verdict": str(result.verdict),
            "fits": result.fits,
            "counterexample": result.counterexample and stored(result.counterexample),
        }
        for result in rc.audit(SUBJECTS[name], seed=seed, survey=False).results
    ]


def differences(before, after):
    if len(before) != len(after):
        yield f"{len(before)} checks became {len(after)}"
    for old, new in zip(before, after, strict=False):
        old, new = (each | (each["counterexample"] or {}) for each in (old, new))
        for key in sorted((old.keys() | new.keys()) - {"counterexample"}):
            if old.get(key) != new.get(key):
                yield f"{old['check']}, {key}: {old.get(key)!s:.200} became {new.get(key)!s:.200}"


def main():
    parser = runs.options(__doc__)
    parser.add_argument("--file", type=Path, required=True, help="the record to write or compare")
    arguments = parser.parse_args()
    names = runs.select(parser, arguments.names, {name: name for name in SUBJECTS})
    found = runs.spread(verdicts, [(name, arguments.seed) for name in names], arguments.jobs)
    if not arguments.file.exists():
        arguments.file.write_text(json.dumps(dict(zip(names, found, strict=True))))
        return
    record, same = json.loads(arguments.file.read_text()), 0
    for name, results in zip(names, found, strict=True):
        changes = list(differences(record[name], results))
        same += not changes
        for change in changes:
            print(f"{name}: {change}", flush=True)
    runs.print_share("audits that are unchanged", same, len(names))
    sys.exit(same < len(names))


if __name__ == "__main__":
    main()
