"""Checks a study's settings, and words what is wrong with them."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from quscli.config.study import Study
from quscli.readers.tables import column_key

Place = tuple[str | int, ...]


def usual_spelling(key: str) -> str:
    """`sampling_mhz` for `Sampling MHz` and `sampling-mhz`. Other keys may be the user's own names."""
    return column_key(key) if column_key(key) in _known_keys() else key


@cache
def _known_keys() -> frozenset[str]:
    def keys(kind: Any) -> Iterator[str]:
        is_model = isinstance(kind, type) and not get_args(kind) and issubclass(kind, BaseModel)
        fields = kind.model_fields if is_model else {}
        yield from fields
        for inner in (*get_args(kind), *(field.annotation for field in fields.values())):
            yield from keys(inner)

    return frozenset({"study", *keys(Study)})


def distinct(error: ValidationError) -> Iterable[Mapping[str, Any]]:
    """One problem for each value: without a bad item's echo in its list, or each form that a value might have taken."""
    found = error.errors()
    ranked = sorted(found, key=lambda e: (e["type"] == "too_short", e["type"] != "value_error", -len(e["loc"])))
    best: dict[str, Mapping[str, Any]] = {}
    for problem in ranked:
        best.setdefault(_key(problem), problem)
    return [problem for problem in found if problem is best[_key(problem)]]


def explain(problem: Mapping[str, Any]) -> str:
    message, given = problem["msg"].removeprefix("Value error, ").replace("tuple", "list"), problem["input"]
    if problem["type"] == "model_type":
        message = "Input should be `key: value` settings, with a space after each colon"
    if problem["type"] == "missing":
        message = "needs more items" if isinstance(problem["loc"][-1], int) else "is required"
    if isinstance(given, str):
        message += f" (it is '{' '.join(given.split())}')"
        if problem["type"] in ("float_parsing", "int_parsing"):
            message += ". Write a bare number, with a decimal point"
    return f"{key}: {message}" if (key := _key(problem)) else message


def _key(problem: Mapping[str, Any]) -> str:
    """pydantic's places also name the types that it tried."""
    return ".".join(part for part in problem["loc"] if part in _known_keys())


def places(problem: Mapping[str, Any]) -> list[Place]:
    """Where the keys lie that cause a problem."""
    unknown = problem.get("ctx", {}).get("unknown")
    place = tuple(part for part in problem["loc"] if part in _known_keys())
    return [(*place, key) for key in unknown] if unknown else [place]


def remove(content: dict[str, Any], place: Place) -> bool:
    """Removes the key at `place`, or else the nearest one above it, and says whether there was any."""
    if not place or place[0] not in content:
        return False
    if not (isinstance(inner := content[str(place[0])], dict) and remove(inner, place[1:])):
        del content[str(place[0])]
    return True
