"""From label columns to tasks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import pandas as pd

from quscli.core.errors import InputError
from quscli.core.problems import gathering, refuse
from quscli.readers.tables import Table

GRADE = re.compile(r"[a-z]?\s*(\d{1,6})(?:[.,]0+|[a-c])?", re.IGNORECASE)  # 2, 2.0, F2, f1a
GRADES = re.compile(r"[a-z]?\s*(\d{1,6})(?:\s*[-\u2013]\s*[a-z]?\s*(\d{1,6}))?", re.IGNORECASE)  # F4, F0-1, F2-F3
SPLIT = re.compile(r"(.+?)\s*(?:>=|≥)\s*[a-z]?(\d+)")
YES_NO = {"yes": "1", "y": "1", "true": "1", "no": "0", "n": "0", "false": "0"}
NORMAL = ("normal", "control", "healthy", "sham", "none", "no", "absent", "negative")
MOST_GRADES = 12


@dataclass(frozen=True)
class Target:
    name: str
    column: str
    classes: tuple[str, ...]
    """The normal one comes first."""
    splits: tuple[str, ...]
    """The name of each yes-or-no question. With two classes there is one, and it is the task's."""
    labels: pd.Series
    """For each row of the patient table, its class's number, or NaN."""
    levels: tuple[int, ...] = ()
    """For grades, the lowest that is positive in each split."""


def label_column(target: str) -> str:
    return re.split(r"\s*(?:>=|≥|=)", target)[0]


def is_graded(table: Table, column: str) -> bool:
    cells = table.present(column)
    return bool(cells.str.fullmatch(GRADE).any() or cells.str.lower().isin(YES_NO).all())


def grades(table: Table, column: str) -> pd.Series:
    """A column's grades as floats, with NaN where there is no label."""
    cells = table.present(column)
    found = {row: GRADE.fullmatch(YES_NO.get(cell.lower(), cell)) for row, cell in cells.items()}
    refuse(
        table.error(row, column, f"'{cells[row]}' is not one grade, such as 2 or F2. Correct or empty it.")
        for row, match in found.items()
        if not match
    )
    return pd.Series({row: int(match[1]) for row, match in found.items() if match}, table.cells.index, float)


def words(table: Table, column: str) -> pd.Series:
    """A column's text labels, whatever their case and spacing."""
    return table.present(column).map(lambda cell: " ".join(cell.lower().split())).reindex(table.cells.index)


def targets_of(table: Table, targets: tuple[str, ...]) -> list[Target]:
    found: dict[str, Target] = {}
    with gathering() as problems:
        for text in targets:
            with problems.noting():
                for target in _parsed(table, text):
                    if not found.setdefault(target.name, target).labels.equals(target.labels):
                        raise InputError(f"select.targets groups {target.column} into classes twice. Keep one.")
    return [_apart(target, set(found)) for target in found.values()]


def _parsed(table: Table, text: str) -> Iterator[Target]:
    column = label_column(text)
    groups = [group.strip() for group in text.partition("=")[2].split("/")]
    if split := SPLIT.fullmatch(text):
        yield _two_classes(column, grades(table, column), int(split[2]))
    elif text != column:
        if len(groups) < 2 or not all(groups):
            raise InputError(
                f"select.targets: '{text}' is not a target. Write {column}, {column}>=2, {column}=0-1/2-3/4 "
                f"or {column}=normal/mild+severe."
            )
        yield (_grouped if all(map(GRADES.fullmatch, groups)) else _named)(table, column, groups)
    elif is_graded(table, column):
        graded = grades(table, column)
        yield from (_two_classes(column, graded, int(level)) for level in _distinct(table, column, graded)[1:])
    else:
        names = _distinct(table, column, words(table, column))
        yield _named(table, column, sorted(names, key=lambda name: (*NORMAL, name).index(name)))


def _distinct(table: Table, column: str, labels: pd.Series) -> list:
    found = sorted(labels.dropna().unique())
    if not 2 <= len(found) <= MOST_GRADES:
        raise InputError(
            f"{table.path}, column {column}: a target needs 2 to {MOST_GRADES} different labels, and this "
            f'has {len(found)}. Check select.targets, or name one split, as in "{column}>=2".'
        )
    return found


def _two_classes(column: str, graded: pd.Series, level: int) -> Target:
    name, labels = f"{column}>={level}", (graded >= level).where(graded.notna()).astype(float)
    return Target(name, column, (f"{column}<{level}", name), (name,), labels, (level,))


def grade_range(text: str) -> tuple[int, int] | None:
    match = GRADE.fullmatch(text) or GRADES.fullmatch(text)
    return (int(match[1]), int(match[match.lastindex or 1])) if match else None


def _grouped(table: Table, column: str, groups: list[str]) -> Target:
    graded, ranges = grades(table, column), [bounds for group in groups if (bounds := grade_range(group))]
    if any(low > high for low, high in ranges) or any(a[1] >= b[0] for a, b in pairwise(ranges)):
        raise InputError(f"select.targets: the classes {'/'.join(groups)} of {column} must rise, and not overlap.")
    labels = pd.Series(None, graded.index, float)
    for number, bounds in enumerate(ranges):
        labels[graded.between(*bounds)] = number
    _refuse_strays(table, column, labels, groups)
    levels = tuple(low for low, _ in ranges[1:])
    if len(levels) == 1:
        return _two_classes(column, graded, levels[0])
    splits = tuple(f"{column}>={level}" for level in levels)
    return Target(column, column, tuple(group.upper() for group in groups), splits, labels, levels)


def _named(table: Table, column: str, groups: list[str]) -> Target:
    labels = words(table, column).map(class_numbers(groups)).astype(float)
    _refuse_strays(table, column, labels, groups)
    splits = tuple(f"{column}={group}" for group in groups[len(groups) == 2 :])
    return Target(splits[0] if len(groups) == 2 else column, column, tuple(groups), splits, labels)


def class_numbers(classes: list[str] | tuple[str, ...]) -> dict[str, int]:
    """The class of each text label. `a+b` joins two labels, unless it is itself the name of one."""
    parts = {word.strip(): number for number, group in enumerate(classes) for word in group.split("+")}
    return parts | {group: number for number, group in enumerate(classes)}


def _refuse_strays(table: Table, column: str, labels: pd.Series, groups: list[str]) -> None:
    cells = table.present(column)
    refuse(
        table.error(row, column, f"'{cell}' is in none of the classes {'/'.join(groups)}. Add it to one, or empty it.")
        for row, cell in cells[labels[cells.index].isna()].drop_duplicates().items()
    )


def _apart(target: Target, taken: set[str]) -> Target:
    """A split that is also a task of its own needs another name."""
    if len(target.classes) == 2:
        return target
    suffix = f" ({len(target.classes)} classes)"
    return replace(target, splits=tuple(name + suffix * (name in taken) for name in target.splits))
