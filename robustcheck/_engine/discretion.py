"""Keeps the user's settings out of our arithmetic, and private data out of our errors."""

import contextlib
import re
import warnings
from collections.abc import Iterator

import numpy as np

from robustcheck._arguments import InvalidArgument

_NUMBER = re.compile(r"(?<![\w.])\d[\d.]*(e[-+]?\d+)?")


@contextlib.contextmanager
def undisturbed() -> Iterator[None]:
    """Within the block no warning is an error. A fit's own are recorded where it runs."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        yield


@contextlib.contextmanager
def withholding(private: bool) -> Iterator[None]:
    """If `private`, strip from an InvalidArgument its numbers and what the user's code said."""
    try:
        yield
    except InvalidArgument as error:
        if private:
            said = str(error.__cause__ or "")
            message = str(error).replace(f": {said}", "") if said else str(error)
            error.args = (f"{_NUMBER.sub('#', message)} Private values are hidden.",)
            error.__cause__ = error.__context__ = None
        raise
