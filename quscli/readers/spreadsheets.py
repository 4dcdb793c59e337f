"""The cells of a CSV, TSV or xlsx file as text, from its header down."""

import csv
import io
import json
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

from quscli.core.errors import InputError

Rows = dict[int, list[str]]
"""By each row's number in the file. The first is the header."""

MOST_BYTES = 100 << 20
MOST_CELLS = 10_000_000
MOST_TITLE_ROWS = 50
SEPARATORS = ",;\t|"
# Invisible marks, and what spreadsheets put around a cell to keep it text.
DECORATION = re.compile('[\u200b-\u200f\u202a-\u202e\u2060\ufeff]|^\'(?=[=+\\-@\\d])|^="(.*)"$')
COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def read_rows(path: Path, sheet: str) -> tuple[Rows, str]:
    """The rows, and the separator of their cells. `sheet` chooses among a workbook's tables."""
    try:
        _check_limit(path, path.stat().st_size, MOST_BYTES, "bytes")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is an old or password-protected workbook. Save it as xlsx or CSV.")
    return (_workbook(path, content, sheet), ",") if content.startswith(b"PK\3\4") else _delimited(path, content)


def decoded(path: Path, content: bytes) -> str:
    """UTF-8, or the UTF-16 that Windows calls Unicode."""
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: the text is not UTF-8. Save it as UTF-8 (Excel: CSV UTF-8).") from error


def _delimited(path: Path, content: bytes) -> tuple[Rows, str]:
    text = decoded(path, content).rstrip("\x1a")

    def rows(separator: str) -> Any:
        return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)

    try:
        headers = {separator: _header(reader := rows(separator)) for separator in SEPARATORS}
        separator = max(headers, key=lambda separator: headers[separator][0])
        if not (header := headers[separator])[0]:
            raise _no_header(path)
        _check_limit(path, text.count(separator), MOST_CELLS, "cells")
        found = _from_header(reader := rows(separator), header[1])
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Look for a quote that is not closed.") from error
    for number, row in found.items():
        if any(cell.count(separator) >= header[0] - 1 > 0 and "\n" in cell for cell in row):
            raise InputError(f"{path}, row {number}: a quote is not closed, so one cell swallows the next rows.")
    return found, separator


def _workbook(path: Path, content: bytes, wanted: str) -> Rows:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive, warnings.catch_warnings(action="ignore"):
            _check_limit(path, sum(entry.file_size for entry in archive.infolist()), MOST_BYTES, "bytes unpacked")
            book = openpyxl.load_workbook(io.BytesIO(content), data_only=True)
            sheets = (archive.read(name) for name in archive.namelist() if name.startswith("xl/worksheets/sheet"))
            uncalculated = any(
                re.search(rb'<c r="\w+"( s="\d+")?><f>[^<]*</f>(<v ?/>|<v></v>)?</c>', s) for s in sheets
            )
    except InputError:
        raise
    except Exception as error:  # openpyxl fails in many ways.
        raise InputError(f"{path} is damaged, or no xlsx workbook. Save it as xlsx or CSV.") from error
    if uncalculated:
        raise InputError(f"{path} has formulas that were never calculated. Open it in a spreadsheet and save it.")
    visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
    tables = {sheet: header[1] for sheet in visible if (header := _header(_sheet_rows(path, sheet)))[0]}
    if not tables:
        raise _no_header(path)
    named = [sheet for sheet in tables if len(tables) == 1 or sheet.title.strip().lower() == wanted]
    if not named:
        titles = ", ".join(sheet.title for sheet in tables)
        raise InputError(f"{path} lists patients on several sheets ({titles}). Name the one to read '{wanted}'.")
    return _from_header(_sheet_rows(path, named[0]), tables[named[0]])


def _sheet_rows(path: Path, sheet: Any) -> Iterator[list[str]]:
    filled = {place: _shown(cell) for place, cell in sheet._cells.items() if cell.value is not None}
    for merged in sheet.merged_cells:  # A value merged down over several rows holds for each.
        top, column = merged.min_row, merged.min_col
        if (top, column) in filled:
            filled |= {(row, column): filled[top, column] for row in range(top, merged.max_row + 1)}
    rows, columns = (max((place[axis] for place in filled), default=0) for axis in (0, 1))
    _check_limit(path, rows * columns, MOST_CELLS, "cells")
    return ([filled.get((row, column), "") for column in range(1, columns + 1)] for row in range(1, rows + 1))


def _shown(cell: Any) -> str:
    """As a CSV export would hold it, but with every digit."""
    value, pattern = cell.value, cell.number_format
    if isinstance(value, datetime):
        return str(value.date() if value.time() == time() else value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if re.fullmatch("00+", pattern) and value == int(value):
        return str(int(value)).zfill(len(pattern))
    percent = "%" if pattern.endswith("%") else ""
    text = f"{value * 100:.15g}" if percent else repr(value).removesuffix(".0")
    return text + ("0" if COULD_BE_THOUSANDS.fullmatch(text) else "") + percent


def _header(rows: Iterable[list[str]]) -> tuple[int, int]:
    """The width and number of the first row that names `patient` and more, or `patient` alone; zeros if none does."""
    cleaned = ([_clean(cell).lower().lstrip("# ") for cell in row] for row in islice(rows, MOST_TITLE_ROWS))
    found = [(sum(map(bool, row)), number) for number, row in enumerate(cleaned, 1) if "patient" in row]
    return min(found, key=lambda header: header[0] == 1, default=(0, 0))


def _from_header(rows: Iterable[list[str]], header: int) -> Rows:
    numbered = islice(enumerate(rows, 1), header - 1, None)
    return {number: cells for number, row in numbered if any(cells := list(map(_clean, row)))}


def _clean(cell: str) -> str:
    cell = cell.strip()
    if cell.isascii() and cell[:1] not in ("'", "="):
        return cell
    return DECORATION.sub(lambda found: found[1] or "", unicodedata.normalize("NFC", cell)).strip()


def _check_limit(path: Path, count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise InputError(f"{path} holds {count:,} {unit}; the limit is {limit:,}. Keep only what the study uses.")


def _no_header(path: Path) -> InputError:
    return InputError(
        f"{path} has no column 'patient'. Give that name to the column that identifies the patients, "
        "and separate the cells by commas, semicolons or tabs."
    )
