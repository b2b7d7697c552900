"""The pytest plugin. It loads in every run, so it imports nothing heavy until it meets a gate."""

import contextlib
import functools
import itertools
import json
import secrets
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import pytest

from robustcheck._arguments import InvalidArgument, encodable, printable
from robustcheck._interrupts import terminating_gently

if TYPE_CHECKING:
    from robustcheck._gate import Runner
    from robustcheck._settings import Settings
    from robustcheck._subjects.subject import Subject

_RUNNER: pytest.StashKey["Runner"] = pytest.StashKey()
_INSTEAD: pytest.StashKey["Subject"] = pytest.StashKey()
_JOB = "robustcheck_job"
_SEED, _ERROR = "robustcheck_seed", "robustcheck_error"  # what pytest-xdist carries for us
_ESTIMATOR: dict[str, Any] = {"metavar": "MODULE:NAME", "dest": "robustcheck_estimator"}


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    add = parser.getgroup("robustcheck").addoption
    add(
        "--robustcheck-estimator",
        help="run the gates on this rc.Subject, and on nothing else",
        **_ESTIMATOR,
    )
    add("--robustcheck-seed", type=int, metavar="N", help="the seed of the search (default: 0)")
    add("--robustcheck-nightly", action="store_true", help="draw a fresh seed, and print it")
    add("--robustcheck-profile", metavar="NAME", help="quick, ci (the default) or thorough")
    # A conftest that names this plugin loads it too late for the next hook.
    if any(name.endswith("conftest.py") for name, _ in pluginmanager.list_name_plugin()):
        _offer_estimator(parser, ["--estimator=MODULE:NAME"])


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None, Any, Any]:
    early = early_config.known_args_namespace
    # Until the flag is known, its value passes for a path, and pytest would ignore `testpaths`.
    targets = {value for flag, value in itertools.pairwise(args) if flag == "--estimator"}
    early.file_or_dir = [
        each for each in early.file_or_dir if each not in targets or ":" not in each
    ]
    result = yield
    if early.help:
        _offer_estimator(parser, ["--estimator=MODULE:NAME"])
    elif any(word.startswith(("--estimator", "@")) for word in args):
        _offer_estimator(parser, args)
    # So that `getoption("--estimator")` answers even if no one has added the flag.
    setattr(early_config.option, "--estimator", None)
    return result


def _offer_estimator(parser: pytest.Parser, args: Sequence[str]) -> None:
    """Take the short flag if `args` has it and no one else has. Any project may want that name."""
    with contextlib.suppress(pytest.UsageError):
        unknown = parser.parse_known_and_unknown_args(args)[1]
        if any(word.partition("=")[0] == "--estimator" for word in unknown):
            about = "--robustcheck-estimator, unless the project has a flag of this name"
            parser.getgroup("robustcheck").addoption("--estimator", help=about, **_ESTIMATOR)


@contextlib.contextmanager
def _usage_errors() -> Iterator[None]:
    try:
        yield
    except InvalidArgument as error:
        raise pytest.UsageError(str(error)) from None


def pytest_configure(config: pytest.Config) -> None:
    option = config.option
    if hasattr(config, "workerinput"):
        option.robustcheck_seed = config.workerinput.get(_SEED, option.robustcheck_seed)
    elif hasattr(option, "numprocesses"):
        config.pluginmanager.register(_Controller(config))
    if option.robustcheck_nightly and option.robustcheck_seed is None:
        option.robustcheck_seed = secrets.randbelow(10**9)


class _Controller:
    """Our part in the main process of pytest-xdist, which collects and runs nothing itself."""

    def __init__(self, config: pytest.Config) -> None:
        self.config, self.guarded = config, False

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[_SEED] = self.config.option.robustcheck_seed

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if message := getattr(node, "workeroutput", {}).get(_ERROR):
            raise pytest.UsageError(message)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # Only now is it known that the run has a gate. Other runs keep their own signals.
        if _JOB in report.keywords and hasattr(report, "node") and not self.guarded:
            self.guarded, stack = True, contextlib.ExitStack()
            stack.enter_context(terminating_gently())
            self.config.add_cleanup(stack.close)


def settings_of(config: pytest.Config) -> "Settings":
    """Return the settings of a pytest run, with its flags."""
    from robustcheck._settings import find_settings

    option = config.option
    # With --estimator the gates may be those of another checkout, which is then pytest's root.
    elsewhere = option.robustcheck_estimator is not None
    found = find_settings(config.invocation_params.dir if elsewhere else config.rootpath)
    return found.overridden(seed=option.robustcheck_seed, profile=option.robustcheck_profile)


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


def jobs_of(items: Sequence[pytest.Item]) -> list[Any]:
    """Return the check and the context of each item that is a gate's."""
    return list(filter(None, map(_job, items)))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    # A gate that has no check for --estimator leaves a placeholder, which would count as a skip.
    items[:] = [item for item in items if isinstance(_job(item), tuple | None)]
    try:
        if jobs := jobs_of(items):
            from robustcheck._gate import Runner

            # This reads the settings and the baseline before anything runs.
            config.stash[_RUNNER] = runner = Runner(settings_of(config), jobs, _announcer(config))
            config.add_cleanup(runner.close)
        elif _INSTEAD in config.stash:
            raise InvalidArgument(
                "--estimator was given, but no collected rc.gate has a check for it."
            )
    except InvalidArgument as error:
        if not hasattr(config, "workeroutput"):
            raise pytest.UsageError(str(error)) from None
        # Raised in a worker of pytest-xdist, it would be shown as an internal error.
        config.workeroutput[_ERROR], items[:] = str(error), []


def pytest_collection_finish(session: pytest.Session) -> None:
    if _RUNNER in session.config.stash:
        session.config.stash[_RUNNER].selected = jobs_of(session.items)


def _announcer(config: pytest.Config) -> Callable[[str], None]:
    """Return a function that prints a line while an item runs, whatever pytest captures."""

    def announce(line: str) -> None:
        capture: Any = config.pluginmanager.getplugin("capturemanager")
        with capture.global_and_fixture_disabled() if capture else contextlib.nullcontext():
            # A worker of pytest-xdist shares only this stream with the terminal.
            stream = sys.stderr if hasattr(config, "workerinput") else sys.stdout
            stream.write(f"\n{encodable(line, stream)}\n")
            stream.flush()

    return announce


def _heading(config: pytest.Config, names: list[str]) -> list[str]:
    settings = settings_of(config)
    baseline = f", baseline {settings.baseline}" if settings.baseline.exists() else ""
    return [
        f"robustcheck is testing: {', '.join(map(printable, dict.fromkeys(names)))}",
        f"robustcheck settings: profile {settings.profile}, seed {settings.seed}, "
        f"from {settings.source or 'no settings file'}{baseline}",
    ]


def pytest_report_collectionfinish(config: pytest.Config, items: list[pytest.Item]) -> list[str]:
    if not (jobs := jobs_of(items)):
        return []
    return _heading(config, [config.stash[_RUNNER].name(context.subject) for _, context in jobs])


def pytest_runtest_setup(item: pytest.Item) -> None:
    if hasattr(getattr(item, "function", None), "robustcheck_gate") and not _job(item):
        pytest.fail(
            "pytest makes no items from an rc.gate in a unittest.TestCase; move it to a plain "
            "class, or to the top level.",
            pytrace=False,
        )


@pytest.fixture
def robustcheck_job(request: pytest.FixtureRequest) -> Callable[[], None]:
    """One check of one subject. Internal to `rc.gate`."""

    def record(summary: str) -> None:
        # Properties that are text survive pytest-xdist, and reach the JUnit file.
        request.node.user_properties.append(("robustcheck", summary))

    request.node.keywords[_JOB] = True
    check, context = request.param
    target = functools.partial(_target, request, context.subject)
    return functools.partial(request.config.stash[_RUNNER].run, check, context, record, target)


def _target(request: pytest.FixtureRequest, subject: "Subject") -> list[str]:
    """Return the words with which a new command finds `subject` as this run did."""
    from robustcheck._report.saving import from_here, path_words

    target, item = request.config.option.robustcheck_estimator, request.node
    if target is not None:
        return [target, *path_words()]
    held = (key for key, value in vars(request.module).items() if value is subject)
    classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
    place = request.function.robustcheck_gate.subjects.index(subject)
    inline = ".".join([*classes, item.originalname, f"subject_{place + 1}"])
    name = next(filter(str.isidentifier, held), inline)
    # pytest puts the folder of each test file on the path, and so will the command for this one.
    folders = {each.path.parent for each in request.session.items}
    return [f"{from_here(item.path)}:{name}", *path_words(folders)]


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
    for read in dict.fromkeys(row["read"] for row in rows if row["read"]):
        write(read)
    for kind, heading in HEADINGS.items():
        chosen = [row for row in rows if row["kind"] == kind]
        quiet = kind != "claim" and terminalreporter.verbosity <= 0
        good = [row for row in chosen if row["verdict"] in ("passed", "measured")]
        if chosen:
            done = "measured (-v shows them)" if kind == "measurement" else "passed"
            write(f"{heading}: {len(good)} of {len(chosen)} {done}" if quiet else heading)
        for row in chosen:
            if not quiet or row not in good or row["fixed"]:
                write("  {verdict:<9} {subject}  {check}: {coverage}".format(**row))
