"""The results of an audit, as users hold them."""

import sys
from dataclasses import dataclass
from typing import Any

from robustcheck._arguments import encodable
from robustcheck._report import html, text
from robustcheck._report.audit import Audit


@dataclass(frozen=True, kw_only=True)
class Report(Audit):
    """Every check on one subject. Printing it gives what the command prints."""

    def __str__(self) -> str:
        return encodable(text.report(self), sys.stdout)

    def _repr_html_(self) -> str | None:
        return html.fragment(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))
