"""The scan table's rows: each scan's name, its files and its acquisition."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from quscli.artifacts.names import safe_name
from quscli.config.ingest import Ingest
from quscli.config.validation import distinct, explain
from quscli.core.acquisition import Acquisition
from quscli.core.errors import InputError
from quscli.core.paths import typed_path
from quscli.core.problems import Problems
from quscli.readers.folders import rois_by_name
from quscli.readers.tables import MISSING, Table, column_key

FILES = ("file", "roi", "phantom", "file_high")
COLUMNS = ("patient", "visit", "scan", *FILES, *Acquisition.model_fields)
LISTS = ("tgc", "axes", "demodulation_mhz", "pixel_mm", "binary")


@dataclass(frozen=True)
class ScanEntry:
    patient: str
    visit: str
    name: str
    """Unique in the study."""
    file: Path
    roi: Path | None
    phantom: Path | None
    acquisition: Acquisition
    file_high: Path | None = None


def scan_entries(table: Table, settings: Ingest, problems: Problems) -> list[ScanEntry]:
    table = replace(table, cells=table.cells.rename(columns=column_key))
    table.text("file")
    for column in table.cells.columns.difference(COLUMNS):  # Other columns are notes, but a typo is no note.
        for near in get_close_matches(column, COLUMNS, 1, 0.85):
            problems.note(f"{table.path}: unknown column '{column}'. Did you mean '{near}'? If not, rename it.")
    records, stated = table.cells.to_dict("index"), _stated(table, problems)
    stems = Counter((c["patient"], c.get("visit"), typed_path(c["file"]).stem) for c in records.values())
    drawn = rois_by_name(settings.roi_folder) if settings.roi_folder else {}
    entries: dict[str, ScanEntry] = {}
    for row, cells in records.items():
        file, roi, phantom, high = (_file(table, row, column, cells.get(column, ""), problems) for column in FILES)
        patient, visit, path = cells["patient"], cells.get("visit"), typed_path(cells["file"])
        label = cells.get("scan") or (path.stem if stems[patient, visit, path.stem] == 1 else path.as_posix())
        name = _name(patient, visit, label)
        with problems.noting():
            acquisition = _acquisition(table, row, stated.get(row, {}), settings.acquisition)
            if name in entries:
                raise table.error(row, "scan", f"'{name}' is listed twice. Remove one, or give each its own `scan`.")
            if len(rois := [roi] if roi else drawn.get(safe_name(name).lower(), [])) > 1:
                raise table.error(row, "roi", f"both {rois[0].name} and {rois[1].name} fit. Name one, or remove one.")
            if file:
                phantom = phantom or (settings.phantom.file if settings.phantom else None)
                entries[name] = ScanEntry(
                    patient, visit or "", name, file, min(rois, default=None), phantom, acquisition, high
                )
    return [entries[name] for name in sorted(entries)]


def _name(patient: str, visit: str | None, label: str) -> str:
    """A label that only repeats the patient or the visit is left off, unless it may be a scan's number in a visit."""
    repeats = label in (patient, visit) and not (visit and label.isdecimal())
    return "-".join(filter(None, (patient, visit, None if repeats else label)))


def _file(table: Table, row: int, column: str, cell: str, problems: Problems) -> Path | None:
    if cell.lower() in (*MISSING, "none"):
        if column == "file":
            problems.note(table.error(row, column, "is empty. Name the scan's file, or remove the row."))
        return None
    path = table.path.parent / typed_path(cell)
    with suppress(OSError):
        if path.is_file():
            return path
    problems.note(table.error(row, column, f"there is no file {path}. {_remedy(path)}"))
    return None


def _remedy(missing: Path) -> str:
    with suppress(OSError, ValueError):
        for path in missing.parent.iterdir():
            if missing.name.lower() in (path.name.lower(), path.stem.lower()):
                return f"Did you mean '{path.name}'?" if path.is_file() else "Name a file, not a folder."
    return "Paths start at the table's folder."


def _stated(table: Table, problems: Problems) -> dict[int, dict[str, Any]]:
    """The acquisition keys of each row."""
    stated: dict[int, dict[str, Any]] = {}
    for key in table.cells.columns.intersection(list(Acquisition.model_fields)):
        values = table.present(key).astype(object)
        lists = values[values.str.contains(r"^[\[{]")] if key in LISTS else values[:0]
        for row, cell in lists.items():
            with suppress(yaml.YAMLError, RecursionError):
                values.at[row] = yaml.load(cell, yaml.BaseLoader)
        with problems.noting():
            if key.endswith(("_mhz", "_mm", "_deg", "_m_s")):
                values.update(replace(table, cells=table.cells.drop(lists.index)).numbers(key))
            for row, value in values.items():
                stated.setdefault(row, {})[key] = value
    return stated


def _acquisition(table: Table, row: int, own: dict[str, Any], defaults: Acquisition) -> Acquisition:
    try:
        return Acquisition(**defaults.model_dump() | own) if own else defaults
    except ValidationError as error:
        raise InputError("\n".join(f"{table.path}, row {row}, column {explain(e)}" for e in distinct(error))) from error
