"""From label columns to two-class tasks."""

import re

import pandas as pd

from quscli.core.errors import InputError
from quscli.readers.tables import Table

GRADE = re.compile(r"[a-z]?\s*(\d+)(?:[.,]0+|[a-c])?", re.IGNORECASE)  # 2, 2.0, F2, f1a
SPLIT = re.compile(r"(.+?)\s*(?:>=|≥)\s*[a-z]?(\d+)")
YES_NO = {"yes": "1", "true": "1", "no": "0", "false": "0"}
MOST_GRADES = 12


def grades(table: Table, column: str) -> pd.Series:
    """A column's grades as floats, with NaN where there is no label."""
    found = {}
    for row, cell in table.present(column).items():
        if not (match := GRADE.fullmatch(YES_NO.get(cell.lower(), cell))):
            raise table.error(row, column, f"'{cell}' is not one grade, such as 2 or F2. Correct or empty it.")
        found[row] = int(match[1])
    return pd.Series(found, table.cells.index, float)


def tasks_of(table: Table, targets: tuple[str, ...]) -> dict[str, pd.Series]:
    """For each task, 1 or 0 for each row of `table`, and NaN for a row with no label."""
    tasks = {}
    for target in targets:
        split = SPLIT.fullmatch(target)
        column = split[1] if split else target
        graded = grades(table, column)
        levels = sorted(graded.dropna().unique())
        if not split and not 2 <= len(levels) <= MOST_GRADES:
            raise InputError(
                f"{table.path}, column {column}: a target needs 2 to {MOST_GRADES} different grades, and this "
                f'has {len(levels)}. Check select.targets, or name one split, as in "{column}>=2".'
            )
        for level in [int(split[2])] if split else levels[1:]:
            tasks[f"{column}>={level:.0f}"] = (graded >= level).where(graded.notna()).astype(float)
    return tasks
