"""Claims as text: on the command line, in stored files, and as Python to paste."""

import ast
import dataclasses
import math
import re
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any, get_args

from robustcheck._arguments import InvalidArgument, one_of, show
from robustcheck._cases.case import DETAILS, Details
from robustcheck._claims.symmetry import SymmetryClaim
from robustcheck._measures.populations import Population
from robustcheck._subjects.claim import CLAIMS, Claim, StoredFunction
from robustcheck._subjects.targets import load_target


def parse_value(text: str) -> Any:
    """Read a Python literal, `inf`, `true`, `false`, a ratio or a percentage; else keep the text.

    >>> [parse_value(text) for text in ("0.1", "inf", "true", "1/3", "10%", "rows", "[1, 2]")]
    [0.1, inf, True, Fraction(1, 3), 0.1, 'rows', [1, 2]]
    """
    words = {"inf": math.inf, "true": True, "false": False, "none": None}
    text = text.strip()
    if text.lower() in words:
        return words[text.lower()]
    if re.fullmatch(r"\d{1,30}/[1-9]\d{0,30}", text):
        return Fraction(text)
    if re.fullmatch(r"\d{1,30}(\.\d{1,30})?%", text):
        return float(Fraction(text[:-1]) / 100)
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text


def parse_claim(text: str) -> Claim:
    """Read `name:key=value,key=value`. A list is joined by `+`, and the first key may be left out.

    >>> parse_claim("breakdown:0.1,where=y")
    Breakdown(fraction=0.1, where='y', limit=1000)
    >>> parse_claim("robust-erm:norms=2+inf").norms
    (2, inf)
    """
    name, _, rest = text.partition(":")
    kind = _kind(name)
    fields: dict[str, Any] = {}
    for position, item in enumerate(filter(str.strip, rest.split(","))):
        key, equals, value = item.rpartition("=")
        if not equals and position:
            raise InvalidArgument(
                f"The claim {text!r} has {item!r} where key=value belongs; "
                "join the items of a list with +, and write decimals with a point."
            )
        key = key.strip().replace("-", "_") if equals else _fields(kind)[0].name
        if key in fields:
            raise InvalidArgument(f"The claim {text!r} sets {key} twice; keep one.")
        if key in kind._functions and ":" in value:  # only a command line may name code
            target = value.strip()
            fields[key] = target if kind._loads else load_target(target, Path.cwd())
            continue
        parts = [parse_value(part) for part in re.split(r"(?<!\de)\+", value)]
        fields[key] = parts[0] if len(parts) == 1 else tuple(parts)
    return _build(kind, fields)


def _fields(kind: type[Claim]) -> list[dataclasses.Field[Any]]:
    """Return the fields in the order of the constructor's arguments."""
    return sorted(dataclasses.fields(kind), key=lambda field: field.kw_only is True)


def _kind(name: object) -> type[Claim]:
    def plain(text: str) -> str:
        return re.sub(r"[-_\s]", "", text).lower()

    spelled = {plain(known): known for known in CLAIMS}
    return CLAIMS.named(name if name in list(CLAIMS) else spelled.get(plain(str(name)), name))


def _build(kind: type[Claim], values: Mapping[str, Any]) -> Claim:
    fields = {field.name: field for field in dataclasses.fields(kind)}
    for key in values:
        one_of(f"a setting of {kind.name}", key, fields)
    for key, field in fields.items():
        if key not in values and field.default is dataclasses.MISSING:
            raise InvalidArgument(f"The claim {kind.name} needs {key}, as in {kind.name}:{key}=...")
    if issubclass(kind, SymmetryClaim):
        changes, others = values["changes"], {k: v for k, v in values.items() if k != "changes"}
        return kind(*(changes if isinstance(changes, tuple) else [changes]), **others)
    return kind(**values)


def to_json(claim: Claim) -> dict[str, Any]:
    """Return the claim as JSON values. A function, which no file can hold, is given by its name."""
    kind = CLAIMS.get(claim.name, type(claim))  # a subclass is read back as its parent
    keys = [field.name for field in dataclasses.fields(kind)]
    fields = {key: _code(claim, key) or _encode(getattr(claim, key)) for key in keys}
    return {"name": claim.name} | fields


def _code(claim: Claim, key: str) -> str | None:
    name = claim._function_name(key)
    return name and f"<function {name}>"


def _encode(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_encode(item) for item in value]
    if isinstance(value, Population):
        return population_to_json(value)
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, Fraction):
        return f"{value.numerator}/{value.denominator}"
    return float(value) if math.isfinite(value) else str(value)


def from_json(value: object) -> Claim:
    """Read what `to_json` wrote."""
    if not isinstance(value, dict):
        raise InvalidArgument(f"claim={show(value)} must be an object.")

    def decode(item: Any) -> Any:
        if isinstance(item, list):
            return tuple(map(decode, item))
        if isinstance(item, str) and item.startswith("<function "):
            return StoredFunction(item.removeprefix("<function ").removesuffix(">"))
        if isinstance(item, dict):
            return population_from_json(item)
        return parse_value(item) if isinstance(item, str) else item

    fields = {key: decode(item) for key, item in value.items() if key != "name"}
    kind = _kind(value.get("name"))
    for key in kind._functions:
        if isinstance(fields.get(key), str):  # a claim would import what it names
            fields[key] = StoredFunction(fields[key])
    return _build(kind, fields)


def details_to_json(details: Details | None) -> dict[str, Any]:
    """Return the details of a case as JSON values."""
    return {} if details is None else {key: _encode(value) for key, value in vars(details).items()}


def details_from_json(values: Mapping[str, Any]) -> Details | None:
    """Read what `details_to_json` wrote."""

    def decode(item: Any) -> Any:
        if isinstance(item, dict):
            return population_from_json(item)
        return tuple(item) if isinstance(item, list) else item

    for kind in DETAILS.values():
        if values.keys() == {field.name for field in dataclasses.fields(kind)}:
            return kind(**{key: decode(item) for key, item in values.items()})
    if values:
        raise InvalidArgument(f"no check has the details {show(list(values))}.")
    return None


def population_to_json(population: Population) -> dict[str, Any]:
    """Return a population as JSON values."""
    fields = {key: _encode(value) for key, value in vars(population).items()}
    return {"name": type(population).__name__} | fields


def population_from_json(value: Any) -> Population:
    """Read what `population_to_json` wrote."""
    kinds = {kind.__name__: kind for kind in get_args(Population)}
    try:
        fields = dict(value)
        return kinds[one_of("population", fields.pop("name", None), kinds)](**fields)
    except (TypeError, ValueError) as error:
        raise InvalidArgument(f"population={show(value)} is not one of ours: {error}") from None


def describe(claim: Claim, *, by_name: bool = False) -> str:
    """Return the claim as it would be written in Python, without its defaults.

    With `by_name` a function reads `<function NAME>`, as it does in older baselines.

    >>> describe(parse_claim("breakdown:fraction=0.1,where=y"))
    "Breakdown(0.1, where='y')"
    """
    parts = []
    for field in _fields(type(claim)):
        value = getattr(claim, field.name)
        if value != field.default:
            code = None if isinstance(value, str) else claim._function_name(field.name)
            if code and by_name:
                code = f"<function {getattr(value, '__name__', code)}>"
            text = code or repr(value)
            text = (
                f"{value.numerator} / {value.denominator}" if isinstance(value, Fraction) else text
            )
            text = ", ".join(map(repr, value)) if field.name == "changes" else text
            text = f"[{len(value)} given]" if field.name == "populations" else text
            parts.append(f"{field.name}={text}" if field.kw_only else text)
    return f"{type(claim).__name__}({', '.join(parts)})"
