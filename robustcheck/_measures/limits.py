"""The sizes past which an oracle refuses. docs/api.md lists them all.

A limit stands where the work takes minutes or several gigabytes, and is checked before it starts.
"""

from collections.abc import Sequence

from robustcheck._arguments import InvalidArgument
from robustcheck._measures.sample import Sample

MAX_SIDE = 10_000
MAX_COMPARED = 3 * 10**9


def require_at_most(limit: int, size: int, measure: str, *, of: str, advice: str) -> None:
    """Raise if `size`, which is the `measure` of the argument `of`, is past `limit`."""
    if size > limit:
        raise InvalidArgument(
            f"Too large: {measure} is {size:,} for {of}, and the limit is {limit:,}; {advice}."
        )


def require_columns(limit: int, columns: int, *, of: str) -> None:
    """Raise if there are too many columns for a method that holds a matrix of their pairs."""
    require_at_most(limit, columns, "the number of columns", of=of, advice="pass fewer columns")


def require_thin(shape: Sequence[int], *, of: str) -> None:
    """Raise if a table is too large to decompose, which takes rows * columns * the lesser."""
    advice = "pass fewer rows or fewer columns"
    require_at_most(MAX_SIDE, min(shape), "the lesser of rows and columns", of=of, advice=advice)


def require_few_comparisons(members: Sequence[Sample], *samples: Sample) -> None:
    """Raise if comparing each of the `samples` with every member of a family takes too long."""
    require_at_most(
        MAX_COMPARED,
        len(members) * sum(sample.X.size for sample in samples),
        "members * entries compared with each",
        of="family",
        advice="pass fewer members, or subsamples",
    )
