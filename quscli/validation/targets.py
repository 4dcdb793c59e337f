"""From label columns to tasks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd

from quscli.core.errors import InputError
from quscli.core.problems import gathering, refuse
from quscli.readers.tables import Table
from quscli.validation.grades import GRADES, grade_groups, grade_range, grades, is_graded, rising, words

SPLIT = re.compile(r"(.+?)\s*(?:>=|≥)\s*[a-z]?(\d+)")
NORMAL = re.compile(r"(normal|controls?|ctrl|healthy|sham|none|no|absent|negative|neg)( (liver|controls?|diet))?")
NEGATION = re.compile(r"(?:no[ _-]|not[ _-]|non[ _-]?|without )(.+)")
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
        yield _two_classes(column, grades(table, column, [int(split[2])]), int(split[2]))
    elif text != column:
        if len(groups) < 2 or not all(groups):
            raise InputError(
                f"select.targets: '{text}' is not a target. Write {column}, {column}>=2, {column}=0-1/2-3/4 "
                f"or {column}=normal/mild+severe."
            )
        yield (_grouped if all(map(GRADES.fullmatch, groups)) else _named)(table, column, groups)
    elif len(already := grade_groups(table, column)) > 1:
        yield _grouped(table, column, list(already.values()))
    elif is_graded(table, column):
        graded = grades(table, column)
        yield from (_two_classes(column, graded, int(level)) for level in _distinct(table, column, graded)[1:])
    else:
        names = _distinct(table, column, words(table, column))
        yield _named(table, column, _normal_first(column, names))


def _normal_first(column: str, names: list[str]) -> list[str]:
    """A wrong guess would swap sensitivity and specificity. `non-alcoholic hepatitis` is no normal class."""

    def denies(name: str) -> bool:
        others = [column, *(other for other in names if other != name)]
        return bool(denied := NEGATION.fullmatch(name)) and any(denied[1] in other for other in others if denied)

    normal = list(filter(NORMAL.fullmatch, names)) or list(filter(denies, names))
    if len(normal) != 1:
        raise InputError(
            f"select.targets: which label of {column} is the normal one cannot be told. List them with the normal "
            f'or mildest first, by reordering "{column}={"/".join(names)}".'
        )
    return normal + [name for name in names if name not in normal]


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


def _grouped(table: Table, column: str, groups: list[str]) -> Target:
    ranges = [bounds for group in groups if (bounds := grade_range(group))]
    if not rising(ranges):
        raise InputError(f"select.targets: the classes {'/'.join(groups)} of {column} must rise, and not overlap.")
    levels = tuple(low for low, _ in ranges[1:])
    graded = grades(table, column, levels)
    labels = pd.Series(None, graded.index, float)
    for number, bounds in enumerate(ranges):
        labels[graded.between(*bounds)] = number
    _refuse_strays(table, column, labels, groups)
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
