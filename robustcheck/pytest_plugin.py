"""The pytest plugin. It loads in every run, so it imports nothing heavy until it meets a gate."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pytest

from robustcheck._arguments import InvalidArgument

if TYPE_CHECKING:
    from robustcheck._gate import Runner
    from robustcheck._subjects.subject import Subject

_RUNNER: pytest.StashKey["Runner"] = pytest.StashKey()
_INSTEAD: pytest.StashKey["Subject"] = pytest.StashKey()
_JOB = "robustcheck_job"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("robustcheck")
    group.addoption(
        "--estimator",
        metavar="MODULE:NAME",
        dest="robustcheck_estimator",
        help="run the gates on this rc.Subject, and on nothing else",
    )
    group.addoption(
        "--robustcheck-seed", type=int, default=0, metavar="N", help="the seed of the search"
    )
    group.addoption(
        "--robustcheck-profile",
        default="ci",
        metavar="NAME",
        help="quick, ci (default) or thorough",
    )


def _runner(config: pytest.Config) -> "Runner":
    if _RUNNER not in config.stash:
        from robustcheck._engine.search import Options
        from robustcheck._gate import Runner

        options = Options(
            seed=config.option.robustcheck_seed,
            profile=config.option.robustcheck_profile,
            store=config.rootpath / ".robustcheck",
        )
        config.stash[_RUNNER] = Runner(options, config.option.robustcheck_estimator)
        config.add_cleanup(config.stash[_RUNNER].close)
    return config.stash[_RUNNER]


def pytest_sessionstart(session: pytest.Session) -> None:
    config, option = session.config, session.config.option
    try:
        if (option.robustcheck_seed, option.robustcheck_profile) != (0, "ci"):
            _runner(config)
        if (target := option.robustcheck_estimator) is not None:
            from robustcheck._subjects.subject import require_subject
            from robustcheck._subjects.targets import load_target

            found = load_target(target, config.rootpath, config.invocation_params.dir)
            config.stash[_INSTEAD] = require_subject("--estimator", found)
    except InvalidArgument as error:
        raise pytest.UsageError(str(error)) from None


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if (gate := getattr(metafunc.function, "robustcheck_gate", None)) is not None:
        jobs = gate.jobs(metafunc.config.stash.get(_INSTEAD, None))
        ids = [f"{terms.subject.name}-{check.id}" for check, terms in jobs]
        metafunc.parametrize(_JOB, jobs, ids=ids, indirect=True)


def _job(item: pytest.Item) -> Any:
    return getattr(getattr(item, "callspec", None), "params", {}).get(_JOB)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Drop the placeholder of a gate that has no check for `--estimator`."""
    if _INSTEAD in config.stash:
        items[:] = [item for item in items if isinstance(_job(item), tuple | None)]


def pytest_report_collectionfinish(config: pytest.Config, items: list[pytest.Item]) -> list[str]:
    names = list(dict.fromkeys(job[1].subject.name for job in map(_job, items) if job))
    if not names:
        return []
    from robustcheck._report.text import printable

    option = config.option
    how = f"profile {option.robustcheck_profile}, seed {option.robustcheck_seed}"
    return [f"robustcheck ({how}) is testing: {printable(', '.join(names))}"]


@pytest.fixture
def robustcheck_job(request: pytest.FixtureRequest) -> Callable[[], None]:
    """One check of one subject. Internal to `rc.gate`."""

    def record(line: str) -> None:
        # Properties survive pytest-xdist and reach the JUnit file.
        request.node.user_properties.append(("robustcheck", line))

    check, terms = request.param
    return functools.partial(_runner(request.config).run, check, terms, record)


def pytest_terminal_summary(terminalreporter: Any) -> None:
    rows = sorted(
        value.split("\t")
        for outcome in ("passed", "failed", "skipped")
        for report in terminalreporter.stats.get(outcome, [])
        for key, value in getattr(report, "user_properties", [])
        if key == "robustcheck"
    )
    if not rows:
        return
    from robustcheck._report.text import HEADINGS

    terminalreporter.section("robustcheck")
    for kind, heading in HEADINGS.items():
        chosen = sorted((row for row in rows if row[0] == kind), key=lambda row: row[2:4])
        brief = kind in ("contract", "theorem") and terminalreporter.verbosity <= 0
        passed = sum(row[1] == "passed" for row in chosen)
        if chosen:
            terminalreporter.line(
                f"{heading}: {passed} of {len(chosen)} passed" if brief else heading
            )
        for _, verdict, subject, check, coverage in chosen:
            if not (brief and verdict == "passed"):
                terminalreporter.line(f"  {verdict:<10}{subject}  {check}: {coverage}")
