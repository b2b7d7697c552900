"""Tells the user early that a run will be long, and how to shorten it."""

import contextlib
import math
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

from robustcheck._arguments import printable

LONG_SECONDS = 30
_WATCH_SECONDS = 1.5  # over less, one stall of the machine would pass for the pace
_FIRST_FITS = 3


class _Enough(Exception):
    """Ends a trial."""


def to_stderr(line: str) -> None:
    """Print a line at once, where it cannot mix with a JSON report."""
    print(line, file=sys.stderr, flush=True)


@dataclass
class Forecast:
    """Is told of the fits of one subject as they are made, and speaks at most once.

    `planned` returns the most fits that the run will make. It is asked only of a run that lasts.
    """

    subject: str
    planned: Callable[[], float]
    advice: str
    limit: float | None = None  # the seconds after which the run stops anyway
    say: Callable[[str], None] = to_stderr
    _last: tuple[float, int] | None = None  # the time and the count of the latest word
    _seconds: float = 0
    _fits: int = 0
    _most: float | None = None
    _spoken: bool = False

    def restart(self) -> None:
        """Note that another check begins. Its first case may have waited for a new process."""
        self._last = None

    def beside(self, progress: Callable[[str, int], None]) -> Callable[[str, int], None]:
        """Return a function of a check's name and fits, which tells both `progress` and us."""
        running = ""

        def tell(check: str, fits: int) -> None:
            nonlocal running
            if check != running:
                running = check
                self.restart()
            self(fits)
            progress(check, fits)

        return tell

    def try_out(self, search: Callable[..., object]) -> None:
        """Time the first fits of a search, for a run whose own are made in other processes."""

        def tell(fits: int) -> None:
            self(fits)
            if self._spoken or (self._fits >= _FIRST_FITS and self._expected() <= LONG_SECONDS):
                raise _Enough

        if (self.limit or math.inf) > LONG_SECONDS:
            with contextlib.suppress(_Enough):
                search(progress=tell, deadline=time.monotonic() + LONG_SECONDS)

    def _expected(self) -> float:
        self._most = self.planned() if self._most is None else self._most
        return min(self._seconds / self._fits * self._most, self.limit or math.inf)

    def __call__(self, fits: int) -> None:
        """Take note of the fits that the running check has made so far."""
        last, self._last = self._last, (now := time.monotonic(), fits)
        if self._spoken or last is None or fits < last[1]:
            return
        self._seconds += now - last[0]
        self._fits += fits - last[1]
        if self._seconds < _WATCH_SECONDS or self._fits < _FIRST_FITS:
            return
        if (seconds := self._expected()) > LONG_SECONDS:
            self._spoken, pace = True, self._seconds / self._fits
            self.say(
                f"robustcheck estimate: {printable(self.subject)} takes {pace:.2g} s a fit, so "
                f"this may take about {_duration(seconds)}. To shorten it, {self.advice}."
            )


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{round(seconds, -1):.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.0f} hours"


def advice(profile: str, *, quick: str, limit: str, spread: str = "") -> str:
    """List the ways to shorten a run, in the words of one front end."""
    ways = [f"use {quick}"] if profile != "quick" else []
    ways += [f"set {limit}", *([f"use more cores with {spread}"] if spread else [])]
    return f"{', '.join(ways)}, or lower the Domain's max_rows"
