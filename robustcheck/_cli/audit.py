"""`robustcheck audit`."""

import atexit
import gc
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from robustcheck._arguments import InvalidArgument
from robustcheck._cli import shared
from robustcheck._cli.data import data_options, given_data
from robustcheck._settings import Settings, find_settings

if TYPE_CHECKING:
    from robustcheck._cli.subjects import Target
    from robustcheck._report.report import Report
    from robustcheck._subjects.subject import Subject
    from robustcheck._survey.design import Design

_FLAGS = {"quick": "--profile quick", "limit": "--time-limit SECONDS", "spread": "--jobs -1"}
_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("targets", nargs=-1, metavar="TARGET...")
@shared.COMMAND
@shared.R
@shared.TASK
@shared.CLAIMS
@shared.PARAMS
@shared.DOMAIN
@shared.PYTHONPATH
@data_options
@shared.PRIVATE
@click.option("--seed", type=int, metavar="N", help="The seed of the search.  [default: 0]")
@click.option("--seeds", type=int, default=1, metavar="N", help="Run each check on N seeds.")
@click.option("--nightly", is_flag=True, help="Draw a fresh seed, and print it.")
@click.option("--profile", metavar="NAME", help="quick, ci or thorough.  [default: ci]")
@click.option("--time-limit", type=float, metavar="SECONDS", help="For each target.")
@shared.TIMEOUT
@click.option(
    "--jobs", type=int, default=1, metavar="N", help="Processes to use; -1 for all cores."
)
@click.option(
    "--survey/--no-survey",
    default=None,
    help="Measure what it withstands.  [default: if it has no claims]",
)
@click.option("--sizes", metavar="ROWSxCOLUMNS,...", help="Of the survey.  [default: 100x2]")
@click.option("--fractions", metavar="F,...", help="Of outliers, at which to measure the bias.")
@click.option(
    "--repeats",
    type=int,
    metavar="N",
    help="Samples for each point of a curve.  [default: 1, or 3 for several targets]",
)
@click.option("--keep-outliers", is_flag=True, help="Let the survey take all of --data for clean.")
@click.option(
    "--declare/--no-declare", default=True, help="Let the survey try claims.  [default: yes]"
)
@click.option("--csv", type=_PATH, metavar="FILE", help="Write the survey's measurements.")
@shared.JSON
@click.option("--html", type=_PATH, metavar="FILE", help="Write a self-contained page.")
@click.option(
    "--script", type=_PATH, metavar="DIR", help="Write a stand-alone script for each failure."
)
def audit(targets: tuple[str, ...], **flags: Any) -> None:
    """Check an estimator's promises, or survey one that makes none.

    TARGET is module:name or file.py:name. It names a function, an estimator or an rc.Subject.
    Counterexamples are saved in .robustcheck/, and tried first in later runs.
    """
    from robustcheck._cli.subjects import parse_targets
    from robustcheck._report.comparison_text import comparison
    from robustcheck._report.side_by_side import SideBySide

    overrides = ("seed", "profile", "time_limit", "private", "nightly")
    settings = find_settings(Path.cwd()).overridden(**{key: flags[key] for key in overrides})
    if flags["script"] and settings.private:
        raise InvalidArgument("A script holds the data, which is private; drop --script.")
    if flags["html"]:
        from robustcheck._report import html

        html.page([])  # a missing extra is better found before the audit than after
    chosen = parse_targets(targets, flags["command"], flags["params"], r=flags["r"])
    subjects = [each.subject(flags["task"], flags["claims"], flags["domain"]) for each in chosen]
    design = _design(subjects, flags)
    runs = [_prepare(subject, design, settings, flags) for subject in subjects]
    if settings.source is not None:
        click.echo(f"settings from {settings.source}", err=True)
    # The libraries are here to stay. Scanning them, in the run and at exit, would only take time.
    gc.freeze()
    atexit.register(gc.freeze)
    reports: list[Report] = []
    files: dict[Path, str] = {}
    for target, run in zip(chosen, runs, strict=True):
        reports.append(report := run())
        files |= _show(report, target, settings, flags, first=len(reports) == 1)
        if report.interrupted:
            break
    surveys = [report.survey for report in reports if report.survey is not None]
    if len(surveys) > 1 and flags["json_path"] != "-":
        click.echo("\n" + comparison(surveys))
    if flags["html"]:
        files[flags["html"]] = html.page(reports)
    if flags["csv"]:
        files[flags["csv"]] = SideBySide(reports).to_csv()
    shared.finish(reports, flags["json_path"], files)


def _design(subjects: list["Subject"], flags: dict[str, Any]) -> "Design":
    from robustcheck._survey.design import REPEATS, Design

    surveyed = [
        s for s in subjects if (not s.claims if flags["survey"] is None else flags["survey"])
    ]
    given = [key for key in ("sizes", "fractions", "repeats", "keep_outliers", "csv") if flags[key]]
    if given and not surveyed:
        raise InvalidArgument(f"--{given[0].replace('_', '-')} is for the survey; add --survey.")

    def listed(key: str, read: Callable[[str], Any], example: str) -> list[Any]:
        try:
            return [read(part) for part in flags[key].split(",")] if flags[key] else []
        except ValueError:
            raise InvalidArgument(f"--{key} {flags[key]!r} is not like {example}.") from None

    def size(text: str) -> Any:
        parts = tuple(map(int, text.lower().split("x")))
        return parts if parts[1:] else parts[0]

    usual = REPEATS if len(surveyed) > 1 else 1
    return Design(
        sizes=listed("sizes", size, "100x2,400x8"),
        fractions=listed("fractions", float, "0.05,0.1"),
        repeats=usual if flags["repeats"] is None else flags["repeats"],
        keep_outliers=flags["keep_outliers"],
        declare=flags["declare"],
    ).among(surveyed)


def _prepare(
    subject: "Subject", design: "Design", settings: Settings, flags: dict[str, Any]
) -> Any:
    """Load the subject's data now, so that wrong usage is found before any audit starts."""
    from robustcheck._audit import run
    from robustcheck._cli.progress import progress_bar
    from robustcheck._engine.options import Options

    if flags["timeout"] is not None:
        subject = replace(subject, timeout=flags["timeout"])
    options = Options.of(settings, data=given_data(flags, subject.task, settings.private))
    how = {key: flags[key] for key in ("seeds", "jobs", "survey")}
    how |= {"words": _FLAGS, "design": design}

    def start() -> "Report":
        with progress_bar() as progress:
            return run(subject, options, time_limit=settings.time_limit, progress=progress, **how)

    return start


def _show(
    report: "Report", target: "Target", settings: Settings, flags: dict[str, Any], *, first: bool
) -> dict[Path, str]:
    """Save the counterexamples and print the report. Return the scripts to write."""
    from robustcheck._formats.counterexample import file_name
    from robustcheck._report import text
    from robustcheck._report.saving import path_words, save_for_replay
    from robustcheck._subjects.program.r import R

    declared = {key: flags[key] for key in ("claims", "domain", "timeout")}
    words = [*target.words(), *(word for each in flags["claims"] for word in ("--claim", each))]
    words += [w for k in ("domain", "timeout") if flags[k] for w in (f"--{k}", str(flags[k]))]
    words += path_words(target.folders())
    extras, scripts = {}, {}
    for index, result in enumerate(report.results):
        if (example := result.counterexample) is None or result.expected:
            continue
        extras[index] = save_for_replay(example, settings.store, words)
        if flags["script"]:
            from robustcheck._report.script.writer import script_for

            try:
                subject = target.subject_for_replay(example, **declared)
                stem = re.sub(r"\W", "_", Path(file_name(example)).stem)
                path = flags["script"] / f"{stem}.{'R' if isinstance(subject.fit, R) else 'py'}"
                scripts[path] = script_for(example, subject)
                extras[index]["script"] = str(path)
            except InvalidArgument as error:  # which must not cost the report
                extras[index]["script"] = f"none: {error}"
    if flags["json_path"] != "-":
        click.echo(("" if first else "\n") + text.report(report, extras))
    return scripts
