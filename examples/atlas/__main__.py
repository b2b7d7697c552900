"""Audits libraries, stores their verdicts, and writes docs/atlas.md from all that are stored."""

import argparse
import contextlib
import importlib
import json
import subprocess
import sys
import time
from importlib.metadata import version

from robustcheck._claims.catalog import plan
from robustcheck._engine.options import Options
from robustcheck._engine.search import search
from robustcheck._engine.worker.parent import Worker
from robustcheck._report import text
from robustcheck._report.saving import save_for_replay

from . import page, subjects

STORE = page.HERE.parents[1] / ".robustcheck"


def installed(notes):
    """Return the version of a library."""
    if "r-package" not in notes:
        return version(notes["package"])
    code = f'cat(packageDescription("{notes["r-package"]}")$Version)'
    return subprocess.check_output(["Rscript", "-e", code], text=True)


def verdicts(subject, target, time_limit=None):
    """Yield the verdict on the contract and on each claim, and print each failure.

    These are the verdicts of `robustcheck audit`, without the time that its measurements take.
    """
    with contextlib.closing(Worker(subject)) as worker:
        for check, context in plan(subject):
            if check._kind not in ("contract", "claim"):
                continue
            end = time_limit and time.monotonic() + time_limit
            result = search(check, context, worker, Options(profile=page.PROFILE), deadline=end)
            print(subject.name, check.id, result.verdict, flush=True)
            if not result.ok:
                example = result.counterexample
                saved = example and save_for_replay(example, STORE, [target])
                print(text.failure(result, subject.name, saved), flush=True)
            row = {"check": check.id, "promise": page.promise(result), "verdict": result.verdict}
            cut_short = result.ok and end and time.monotonic() > end
            yield row | ({"cases": result.decided} if cut_short else {})


def audit(library, names, time_limit):
    """Audit the named subjects of a library, or all, and store their verdicts."""
    found = subjects(vars(importlib.import_module(f"{__package__}.{library}")))
    notes, stored = page.notes(library), page.stored(library)
    if unknown := sorted(set(names) - set(found)):
        sys.exit(f"{library} has no subject {', '.join(unknown)}; it has {', '.join(found)}.")
    release = installed(notes)
    for name in names or found:
        target = f"examples/atlas/{library}.py:{name}"
        rows = list(verdicts(found[name], target, time_limit))
        stored[name] = {"version": release, "checks": rows}
        lines = [f" {json.dumps(n)}: {json.dumps(stored[n])}" for n in found if n in stored]
        page.verdicts_file(library).write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


def main():
    parser = argparse.ArgumentParser(prog="python -m examples.atlas", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="LIBRARY[:SUBJECT,...]")
    parser.add_argument("--time-limit", type=float, metavar="SECONDS", help="for each check")
    given = parser.parse_args()
    for target in given.targets:
        library, _, names = target.partition(":")
        if library not in page.libraries():
            parser.error(f"{library!r} is none of {', '.join(page.libraries())}")
        audit(library, names.split(",") if names else (), given.time_limit)
    page.PAGE.write_text(page.markdown(), "utf-8")
    sys.exit("\n".join(page.discrepancies()) or 0)


if __name__ == "__main__":
    main()
