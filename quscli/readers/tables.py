"""Users' tables, read as text so that patient `007` and patient `NA` keep their names."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from quscli.core.errors import InputError, suggest
from quscli.core.problems import Problems, gathering, refuse
from quscli.readers.numbers import decimal_marks, is_ambiguous, parsed
from quscli.readers.spreadsheets import read_rows

MISSING = ("", "na", "n/a", "n.a.", "nan", "#n/a", "<na>", "null", "\\n", ".", "-", "--", "\u2013", "\u2014", "?")
SUMMARY = re.compile(r"((grand|sub) ?)?(totals?|sum|mean|average|median):?", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    path: Path
    cells: pd.DataFrame
    """Trimmed text. Columns are in lower case, and the index is each row's number in the file."""
    separator: str = ","

    def __contains__(self, column: str) -> bool:
        return column_key(column) in self._columns

    def error(self, row: int, column: str, problem: str) -> InputError:
        return InputError(f"{self.path}, row {row}, column {column}: {' '.join(problem.splitlines())}")

    def text(self, column: str) -> pd.Series:
        if column not in self:
            raise InputError(f"{self.path} has no column '{column}'. {suggest(column, self.cells.columns)}")
        return self.cells[self._columns[column_key(column)]].rename(column)

    def present(self, column: str) -> pd.Series:
        """The cells that hold a value."""
        cells = self.text(column)
        return cells[~cells.str.lower().isin(MISSING)]

    def numbers(self, column: str) -> pd.Series:
        """A column as floats, with NaN for missing values."""
        cells = self.present(column)
        values = {cell: parsed(cell) for cell in cells.unique()}
        problems = {
            cell: "is not a number. Correct it, or leave the cell empty" for cell in values if values[cell] is None
        }
        if ambiguous := list(filter(is_ambiguous, values)):
            marks = decimal_marks(values) or self._decimal_marks or ({"."} if self.separator != ";" else set())
            remedy = "may be a decimal or a thousand. Add a fourth decimal, or remove the thousands mark"
            problems |= {cell: remedy for cell in ambiguous if len(marks) != 1 or min(marks) not in cell}
        if len({cell.endswith("%") for cell in values}) > 1:
            problems |= {
                cell: "has a % sign, and other cells lack it. Write all alike" for cell in values if "%" in cell
            }
        wrong = cells[cells.isin(problems)]
        refuse(self.error(row, column, f"'{cell}' {problems[cell]}.") for row, cell in wrong.items())
        return cells.map(values).astype(np.float64).reindex(self.cells.index)

    @cached_property
    def _columns(self) -> dict[str, str]:
        return {column_key(name): name for name in self.cells}

    @cached_property
    def _decimal_marks(self) -> set[str]:
        return decimal_marks(self.cells.to_numpy().ravel())


def column_key(name: str) -> str:
    """The same for `Sampling MHz`, `sampling-mhz` and `sampling_mhz`."""
    return re.sub(r"[\s_-]+", "_", name.strip().lower())


def read_table(path: Path, role: str = "patients", problems: Problems | None = None) -> Table:
    """A table with a `patient` column. Rows that are noted in `problems` are left out."""
    rows, separator = read_rows(path, role)
    (_, spelled), *below = rows.items()
    header = [" ".join(name.lower().split()) for name in spelled]
    header = ["patient" if name.lstrip("# ") == "patient" else name for name in header]
    named = [place for place, name in enumerate(header) if name]
    repeated = [key for key, count in Counter(column_key(header[place]) for place in named).items() if count > 1]
    refuse(f"{path} has two columns named '{key}'. Rename one." for key in repeated)
    body = {number: row for number, row in below if row != spelled and not _is_comment(row)}
    if body and all(len(row) == len(header) + 1 and row[-1] for row in body.values()):
        raise InputError(
            f"{path}: every row has one cell more than the header. Add the missing column's name. "
            "If R wrote the file, save it again with row.names = FALSE."
        )
    # An unquoted comma or a forgotten cell would shift values into the wrong columns. Files' names cannot be
    # mistaken for one another, so a scan table's rows may stop short.
    usual = max(Counter(map(len, body.values())).most_common(1) or [(0, 0)])[0]
    whole = {*range(named[-1] + 1 if role != "scans" else 1, len(header) + 1), max(usual, len(header))}
    with gathering(problems) as problems:
        for number, row in list(body.items()):
            if len(row) not in whole or any(row[len(header) :]):
                problem = f"{len(row)} cells under {len(header)} columns. Mend the row, or remove it"
            elif not (patient := "".join(row[header.index("patient") :][:1])):
                problem = "column patient is empty. Name the patient, or remove the row"
            elif SUMMARY.fullmatch(patient):
                problem = f"'{patient}' appears to be a summary, not a patient. Remove the row"
            else:
                continue
            problems.note(f"{path}, row {number}: {problem}.")
            del body[number]
    cells = [[row[place] if place < len(row) else "" for place in named] for row in body.values()]
    return Table(path, pd.DataFrame(cells, list(body), [header[place] for place in named], dtype=str), separator)


def _is_comment(row: list[str]) -> bool:
    return row[0].startswith("# ") or (row[0].startswith(("#", "```")) and not any(row[1:]))
