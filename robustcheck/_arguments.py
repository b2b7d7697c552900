"""The error for a wrong argument, and the checks that raise it. Imports no numeric library."""

import contextlib
import difflib
import functools
import inspect
import math
import numbers
import reprlib
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal
from fractions import Fraction


class InvalidArgument(ValueError):
    """An argument is wrong. The message names it, its value and the way out."""


def show(value: object) -> str:
    """Return a repr that is short enough for an error message."""
    return reprlib.Repr().repr(value) if not isinstance(value, str) else repr(value[:200])


def signature_of(function: Callable[..., object]) -> inspect.Signature:
    """Return the signature, even if its annotations name what only a type checker imports."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


def count(number: int, noun: str) -> str:
    """Return "1 row" or "2 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def one_of(name: str, value: object, options: Iterable[str]) -> str:
    """Return `value` if it is one of `options`; otherwise raise, suggesting the nearest."""
    known = list(options)
    if isinstance(value, str) and value in known:
        return value
    close = difflib.get_close_matches(value.lower(), known, n=1) if isinstance(value, str) else []
    hint = f" Did you mean {close[0]!r}?" if close else ""
    raise InvalidArgument(
        f"{name}={show(value)} must be one of {', '.join(map(repr, known))}.{hint}"
    )


def number(
    name: str,
    value: object,
    *,
    at_least: float = -math.inf,
    above: float = -math.inf,
    at_most: float = math.inf,
    below: float = math.inf,
    hint: str = "",
) -> float:
    """Return `value` as a finite float within the given limits, or raise."""
    if isinstance(value, numbers.Real | Decimal) and not isinstance(value, bool):
        try:
            result = float(value)
        except OverflowError:
            result = math.inf
        if at_least <= result <= at_most and above < result < below:
            return result
    limits = {"at least": at_least, "above": above, "at most": at_most, "below": below}
    wanted = " and ".join(f"{word} {x:g}" for word, x in limits.items() if math.isfinite(x))
    message = f"{name}={show(value)} must be a finite number{', ' if wanted else ''}{wanted}"
    raise InvalidArgument(f"{message}; {hint}." if hint else f"{message}.")


def integer(name: str, value: object, *, at_least: int = 0) -> int:
    """Return `value` as an int of at least `at_least`, or raise."""
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        whole = int(value)
        if whole >= at_least:
            return whole
    raise InvalidArgument(f"{name}={show(value)} must be a whole number, at least {at_least}.")


def flag(name: str, value: object) -> bool:
    """Return `value` if it is True or False, or raise: the string "false" would count as true."""
    if not isinstance(value, bool):
        raise InvalidArgument(f"{name}={show(value)} must be True or False.")
    return value


def norm_order(name: str, value: object) -> float:
    """Return the order q of an l_q norm: a number of at least 1, or infinity."""
    if isinstance(value, numbers.Real | str) and value in (math.inf, "inf"):
        return math.inf
    return number(name, value, at_least=1, hint="for the largest coordinate pass math.inf")


def rational(value: float | Fraction) -> Fraction:
    """Return the number that the user meant: 0.29 is 29/100, and 1 / 3 is a third.

    >>> int(rational(0.29) * 100), rational(1 / 3)
    (29, Fraction(1, 3))
    """
    if isinstance(value, numbers.Rational | Decimal):
        return Fraction(value)
    return _simplest(float(value))


@functools.lru_cache(maxsize=256)  # a claim's fraction is asked for with every case
def _simplest(value: float) -> Fraction:
    simple = Fraction(value).limit_denominator(10**7)
    return simple if float(simple) == value else Fraction(value)


def share(
    name: str, value: float | Fraction, *, below: float = math.inf, at_most: float = 1
) -> Fraction:
    """Return a fraction of the rows as an exact rational, or raise if it is out of range."""
    at_most = at_most if below == math.inf else math.inf
    number(name, value, at_least=0, at_most=at_most, below=below, hint="for 10% pass 0.1")
    return rational(value)


@contextlib.contextmanager
def blaming(culprit: str, way_out: str = "Correct it.") -> Iterator[None]:
    """Turn an exception in a user's code, other than the fit, into one that names the code."""
    try:
        yield
    except InvalidArgument:
        raise
    except Exception as error:
        raise InvalidArgument(
            f"{culprit} raised {type(error).__name__}: {error}. {way_out}"
        ) from error


def attack_norm(name: str, value: object) -> float:
    """Return one of the norms that the checks attack in."""
    order = norm_order(name, value)
    if order not in (1, 2, math.inf):
        raise InvalidArgument(
            f"{name} has {show(value)}, but the gate attacks in 1, 2 or math.inf."
        )
    return order if order == math.inf else int(order)


def printable(text: str) -> str:
    """Spell out control characters, so that a name or a message cannot drive the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def encodable(text: str, stream: object) -> str:
    """Spell out the characters that `stream` cannot take, which would cost the whole text."""
    encoding = getattr(stream, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def kept(options: Mapping[str, object]) -> list[str]:
    """Return the texts whose conditions hold.

    >>> kept({"rows": 3, "columns": 0})
    ['rows']
    """
    return [text for text, condition in options.items() if condition]
