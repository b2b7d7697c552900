"""The pytest plugin. It loads in every run, so it imports nothing heavy until it meets a gate."""

import contextlib
import functools
import json
import secrets
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import pytest

from robustcheck._arguments import InvalidArgument

if TYPE_CHECKING:
    from robustcheck._gate import Runner
    from robustcheck._settings import Settings
    from robustcheck._subjects.subject import Subject

_RUNNER: pytest.StashKey["Runner"] = pytest.StashKey()
_INSTEAD: pytest.StashKey["Subject"] = pytest.StashKey()
_JOB = "robustcheck_job"


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("robustcheck").addoption
    add(
        "--estimator",
        metavar="MODULE:NAME",
        dest="robustcheck_estimator",
        help="run the gates on this rc.Subject, and on nothing else",
    )
    add("--robustcheck-seed", type=int, metavar="N", help="the seed of the search (default: 0)")
    add("--robustcheck-nightly", action="store_true", help="draw a fresh seed, and print it")
    add("--robustcheck-profile", metavar="NAME", help="quick, ci (the default) or thorough")


@contextlib.contextmanager
def _usage_errors() -> Iterator[None]:
    try:
        yield
    except InvalidArgument as error:
        raise pytest.UsageError(str(error)) from None


def pytest_configure(config: pytest.Config) -> None:
    option = config.option
    # pytest-xdist copies the options to its workers, so they all get the seed drawn here.
    if option.robustcheck_nightly and option.robustcheck_seed is None:
        option.robustcheck_seed = secrets.randbelow(10**9)


def _settings(config: pytest.Config) -> "Settings":
    from robustcheck._settings import find_settings

    option = config.option
    # With --estimator the gates may be those of another checkout, which is then pytest's root.
    elsewhere = option.robustcheck_estimator is not None
    found = find_settings(config.invocation_params.dir if elsewhere else config.rootpath)
    return found.overridden(seed=option.robustcheck_seed, profile=option.robustcheck_profile)


def _runner(config: pytest.Config) -> "Runner":
    if _RUNNER not in config.stash:
        from robustcheck._gate import Runner

        config.stash[_RUNNER] = Runner(_settings(config), config.option.robustcheck_estimator)
        config.add_cleanup(config.stash[_RUNNER].close)
    return config.stash[_RUNNER]


def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    if (target := config.option.robustcheck_estimator) is not None:
        from robustcheck._subjects.subject import require_subject
        from robustcheck._subjects.targets import load_target

        with _usage_errors():
            found = load_target(target, config.rootpath, config.invocation_params.dir)
            config.stash[_INSTEAD] = require_subject("--estimator", found, shown=target)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if (gate := getattr(metafunc.function, "robustcheck_gate", None)) is not None:
        jobs = gate.jobs(metafunc.config.stash.get(_INSTEAD, None))
        ids = [f"{context.subject.name}-{check.id}" for check, context in jobs]
        metafunc.parametrize(_JOB, jobs, ids=ids, indirect=True)


def _job(item: pytest.Item) -> Any:
    return getattr(getattr(item, "callspec", None), "params", {}).get(_JOB)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    # A gate that has no check for --estimator leaves a placeholder, which would count as a skip.
    items[:] = [item for item in items if isinstance(_job(item), tuple | None)]
    with _usage_errors():
        if any(map(_job, items)):
            _runner(config)  # reads the settings and the baseline before anything runs
        elif _INSTEAD in config.stash:
            raise InvalidArgument(
                "--estimator was given, but no collected rc.gate has a check for it."
            )


def _heading(config: pytest.Config, names: list[str]) -> list[str]:
    settings = _settings(config)
    baseline = f", baseline {settings.baseline}" if settings.baseline.exists() else ""
    return [
        f"robustcheck is testing: {', '.join(dict.fromkeys(names))}",
        f"robustcheck settings: profile {settings.profile}, seed {settings.seed}, "
        f"from {settings.source or 'no settings file'}{baseline}",
    ]


def pytest_report_collectionfinish(config: pytest.Config, items: list[pytest.Item]) -> list[str]:
    if not (names := [job[1].subject.name for job in map(_job, items) if job]):
        return []
    from robustcheck._arguments import printable

    return _heading(config, [printable(name) for name in names])


@pytest.fixture
def robustcheck_job(request: pytest.FixtureRequest) -> Callable[[], None]:
    """One check of one subject. Internal to `rc.gate`."""

    def record(summary: str) -> None:
        # Properties that are text survive pytest-xdist, and reach the JUnit file.
        request.node.user_properties.append(("robustcheck", summary))

    check, context = request.param
    return functools.partial(_runner(request.config).run, check, context, record)


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    rows = [
        json.loads(value)
        for outcome in ("passed", "failed", "skipped", "xfailed")
        for report in terminalreporter.stats.get(outcome, [])
        for key, value in getattr(report, "user_properties", [])
        if key == "robustcheck"
    ]
    if not rows:
        return
    from robustcheck._report.text import HEADINGS

    rows.sort(key=lambda row: (row["subject"], row["check"]))
    write = terminalreporter.line
    terminalreporter.section("robustcheck")
    if _RUNNER not in config.stash:  # under pytest-xdist this process collected nothing
        write("\n".join(_heading(config, [row["subject"] for row in rows])))
    for kind, heading in HEADINGS.items():
        chosen = [row for row in rows if row["kind"] == kind]
        quiet = kind != "claim" and terminalreporter.verbosity <= 0
        plain = [r for r in chosen if r["verdict"] in ("passed", "measured") and not r["fixed"]]
        if chosen:
            done = "measured (-v shows them)" if kind == "measurement" else "passed"
            write(f"{heading}: {len(plain)} of {len(chosen)} {done}" if quiet else heading)
        for row in chosen:
            if not (quiet and row in plain):
                write("  {verdict:<9} {subject}  {check}: {coverage}".format(**row))
