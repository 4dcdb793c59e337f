"""A label column's cells, as grades or as words."""

import re
from collections.abc import Sequence
from itertools import pairwise

import pandas as pd

from quscli.core.problems import refuse
from quscli.readers.tables import Table

GRADE = re.compile(r"[a-z]?\s*(\d{1,6})(?:[.,]0+|[a-c])?", re.IGNORECASE)  # 2, 2.0, F2, f1a
GRADES = re.compile(r"[a-z]?\s*(\d{1,6})(?:\s*[-\u2013]\s*[a-z]?\s*(\d{1,6}))?", re.IGNORECASE)  # F4, F0-1, F2-F3
YES_NO = {"yes": "1", "y": "1", "true": "1", "no": "0", "n": "0", "false": "0"}
MISSING_CODE = re.compile(r"9|9+[7-9]|77+|88+")
TOP_GRADE = 6  # Of the longest usual scale that stops short of 9, Ishak's.


def words(table: Table, column: str) -> pd.Series:
    """A column's text labels, whatever their case and spacing."""
    return table.present(column).map(lambda cell: " ".join(cell.lower().split())).reindex(table.cells.index)


def grade_range(text: str) -> tuple[int, int] | None:
    match = GRADE.fullmatch(text) or GRADES.fullmatch(text)
    return (int(match[1]), int(match[match.lastindex or 1])) if match else None


def rising(ranges: Sequence[tuple[int, int]]) -> bool:
    return all(low <= high for low, high in ranges) and all(a[1] < b[0] for a, b in pairwise(ranges))


def is_graded(table: Table, column: str) -> bool:
    cells = table.present(column)
    return any(map(grade_range, cells.unique())) or bool(cells.str.lower().isin(YES_NO).all())


def grade_groups(table: Table, column: str) -> dict[int, str]:
    """If a column is already grouped, as into F0-1, F2-3 and F4: each group's name, by its lowest grade."""
    cells = sorted(table.present(column).str.upper().unique())
    names = {bounds: cell for cell in cells if (bounds := grade_range(cell))}
    grouped = all(map(grade_range, cells)) and rising(sorted(names)) and any(low < high for low, high in names)
    return {low: names[low, high] for low, high in sorted(names)} if grouped else {}


def grades(table: Table, column: str, levels: Sequence[float] = ()) -> pd.Series:
    """As floats, with NaN where there is no label. A group gives its lowest grade, and may straddle no level."""
    cells, grouped = table.present(column), bool(grade_groups(table, column))
    found = {row: grade_range(YES_NO.get(cell.lower(), cell)) for row, cell in cells.items()}
    refuse(
        table.error(row, column, f"'{cells[row]}' is not one grade, such as 2 or F2. Correct or empty it.")
        for row, bounds in found.items()
        if not bounds or (bounds[0] != bounds[1] and not grouped)
    )
    low, high = (pd.Series({row: own[end] for row, own in found.items() if own}, dtype=float) for end in (0, 1))
    refuse(
        table.error(row, column, f"'{cell}' lies on both sides of {column}>={level:g}. Split between the groups.")
        for level in levels
        for row, cell in cells.loc[low.index[(low < level) & (level <= high)]].drop_duplicates().items()
    )
    refuse_missing_codes(table, column, low)
    return low.reindex(table.cells.index)


def refuse_missing_codes(table: Table, column: str, graded: pd.Series) -> None:
    """Statistics packages mark a missing grade by 9 or 99, which would count as the worst disease."""
    codes = [grade for grade in graded.unique() if MISSING_CODE.fullmatch(f"{grade:.0f}")]
    top = graded[~graded.isin(codes)].max()
    refuse(
        table.error(row, column, f"{grade:.0f} looks like a code for a missing grade. Leave the cell empty.")
        for row, grade in graded[graded.isin(codes)].items()
        if top <= TOP_GRADE or grade > 2 * top
    )
