"""Reports as HTML that stands alone: no script, and nothing fetched."""

import importlib.util
from collections.abc import Sequence
from typing import Any

from robustcheck._arguments import InvalidArgument, printable
from robustcheck._cases.case import Case
from robustcheck._engine.results import Result
from robustcheck._formats.declarations import describe
from robustcheck._report import comparison_text, survey_text, text
from robustcheck._report.audit import Audit
from robustcheck._report.table import excerpt
from robustcheck._subjects.claim import CHECKS
from robustcheck._survey.joint import Joint
from robustcheck._version import __version__

_LIBRARIES = ("jinja2", "matplotlib")
_MOST_ROWS, _MOST_COLUMNS = 40, 8


def page(reports: Sequence[Audit]) -> str:
    """Return one page for the reports, with a comparison if several have a survey."""
    require(*_LIBRARIES, use="An HTML report")
    return _render("page.html.jinja", reports)


def fragment(*reports: Audit) -> str | None:
    """Return the same for a notebook, or None if the libraries for that are missing."""
    return None if _missing(_LIBRARIES) else _render("report.html.jinja", reports)


def require(*libraries: str, use: str) -> None:
    """Raise unless these libraries of the extra are installed."""
    if missing := _missing(libraries):
        raise InvalidArgument(
            f"{use} needs {' and '.join(missing)}; in a checkout of robustcheck, "
            'run pip install ".[report]".'
        )


def _missing(libraries: Sequence[str]) -> list[str]:
    return [name for name in libraries if importlib.util.find_spec(name) is None]


def _render(template: str, reports: Sequence[Audit]) -> str:
    import jinja2

    from robustcheck._report import plots, survey_plots

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_spelled_out,
    )
    helpers = {"text": text, "survey_text": survey_text, "plots": plots, "describe": describe}
    helpers |= {"checks": CHECKS, "facts": _facts, "data_table": _data_table}
    helpers |= {"comparison_text": comparison_text, "survey_plots": survey_plots}
    joint = Joint([report.survey for report in reports if report.survey is not None])
    values = {"reports": reports, "joint": joint, "version": __version__}
    return environment.get_template(template).render(values | helpers)


def _spelled_out(value: Any) -> Any:
    """Make control characters visible. Markup, such as a macro's output, is ours and stays."""
    return value if hasattr(value, "__html__") else printable(str(value))


def _facts(result: Result) -> dict[str, str]:
    """Return what there is to say about a failure, by label."""
    check, example = CHECKS[result.check], result.counterexample
    assert example is not None
    facts = {
        check._kind.capitalize(): check.statement
        + (f" ({check._source})" if check._source else ""),
        "Case": text.case_summary(example),
        **{label.capitalize(): fact for label, fact in text.circumstances(example).items()},
        "Observed": example.message,
    }
    if model := text.model_lines(example._case):
        facts["Model"] = "; ".join(model)
    if example.observed is not None:
        tested = "" if example.evidence == "exact" else ", and by a statistical test"
        facts["Evidence"] = check._recheck + tested
    said = "; ".join(example.warnings)
    facts["Warning"] = f"the estimator warned: {said}" if said else "the estimator did not warn"
    return facts


def _data_table(case: Case) -> dict[str, Any]:
    """Return the header and rows of what the estimator was given, each cell with what it was."""
    part = excerpt(case, _MOST_ROWS, _MOST_COLUMNS, clean_rows=_MOST_ROWS // 4)

    def cell(new: float, old: float) -> tuple[str, str]:
        return f"{new:.10g}", "" if new == old else f"{old:.10g}"

    return {
        "header": part.header,
        "rows": [
            (row, part.changed[n], list(map(cell, part.given[n], part.clean[n])))
            for n, row in enumerate(part.rows)
        ],
        "whole": not part.left_out,
    }
