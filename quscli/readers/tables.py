"""Users' tables, read as text so that patient `007` and patient `NA` keep their names."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from quscli.core.errors import InputError, suggest

MISSING = ("", "na", "n/a", "nan", "#n/a", "null", ".", "-")
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?")


@dataclass(frozen=True)
class Table:
    path: Path
    cells: pd.DataFrame
    """Trimmed text. Columns are in lower case, and the index is each row's number in the file."""

    def __contains__(self, column: str) -> bool:
        return column in self.cells

    def error(self, row: int, column: str, problem: str) -> InputError:
        return InputError(f"{self.path}, row {row}, column {column}: {problem}")

    def text(self, column: str) -> pd.Series:
        if column not in self.cells:
            raise InputError(f"{self.path} has no column '{column}'. {suggest(column, self.cells.columns)}")
        return self.cells[column]

    def present(self, column: str) -> pd.Series:
        """The cells that hold a value."""
        cells = self.text(column)
        return cells[~cells.str.lower().isin(MISSING)]

    def numbers(self, column: str) -> pd.Series:
        """A column as floats, with NaN for missing values."""
        cells = self.present(column)
        for row, cell in cells[~cells.str.fullmatch(NUMBER.pattern)].items():
            raise self.error(row, column, f"'{cell}' is not a number. Correct it, or leave the cell empty.")
        return cells.astype(np.float64).reindex(self.cells.index)


def read_table(path: Path) -> Table:
    """A table with a `patient` column."""
    try:
        rows = list(csv.reader(path.read_text("utf-8-sig").splitlines(keepends=True)))
    except (OSError, UnicodeError, csv.Error) as error:
        raise InputError(f"{path} cannot be read ({error}). Save it as CSV in UTF-8.") from error
    header = [cell.strip().lower() for cell in rows[0]] if rows else []
    if len(set(header)) < len(header):
        raise InputError(f"{path} has two columns of one name. Rename one.")
    body = {number: [c.strip() for c in row] for number, row in enumerate(rows[1:], 2) if "".join(row).strip()}
    for number, row in body.items():
        if len(row) != len(header):
            raise InputError(f"{path}, row {number}: {len(row)} cells under {len(header)} columns. Mend the row.")
    table = Table(path, pd.DataFrame(list(body.values()), list(body), header, dtype=str))
    for row in table.cells.index[table.text("patient") == ""]:
        raise table.error(row, "patient", "is empty. Name the patient, or remove the row.")
    return table
