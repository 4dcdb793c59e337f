"""The cohort as the study's tables describe it, checked before any work starts."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import yaml
from pydantic import ValidationError

from quscli.config.ingest import Ingest
from quscli.config.load import distinct, explain
from quscli.core.acquisition import Acquisition
from quscli.core.errors import InputError, suggest
from quscli.core.problems import Problems
from quscli.readers.tables import Table, read_table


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
    row: int = 0
    """In the scan table."""


@dataclass(frozen=True)
class Cohort:
    scans: list[ScanEntry]
    patients: Table | None
    rows: pd.DataFrame
    """`patient` (and `visit`) of each row of the feature table, sorted, so that table order changes nothing."""

    @property
    def keys(self) -> list[str]:
        return list(self.rows.columns)

    def table(self, purpose: str) -> Table:
        if self.patients is None:
            raise InputError(f"{purpose} needs a patient table. Name it in ingest.patients.")
        return self.patients

    def aligned(self, column: pd.Series) -> pd.Series:
        """A column of the patient table, in the order of `rows`."""
        cells = self.table("A clinical value").cells
        keys = [key for key in self.keys if key in cells]
        return self.rows.merge(cells[keys].assign(_value=column), "left", keys)["_value"].rename(column.name)


def load_cohort(settings: Ingest, problems: Problems | None = None) -> Cohort:
    if not settings.scans and not settings.patients:
        raise InputError("The study has no data. Name a table in ingest.scans or ingest.patients.")
    scans, patients = (read_table(path) if path else None for path in (settings.scans, settings.patients))
    known = {name for table in (scans, patients) if table for name in table.text("patient")}
    for name in set(settings.exclude) - known:
        raise InputError(f"ingest.exclude: there is no patient '{name}'. {suggest(name, sorted(known)[:200])}")
    scans, patients = (table and _without(table, settings.exclude) for table in (scans, patients))
    patients = patients and _one_row_each(patients)
    if scans and patients:
        _check_listed(scans, patients)
    source = scans or patients
    assert source is not None
    if source.cells.empty:
        raise InputError(f"{source.path} lists no patient. Add a row for each.")
    rows = source.cells[_keys(source)].drop_duplicates().sort_values(_keys(source), ignore_index=True)
    return Cohort(_entries(scans, settings) if scans else [], patients, rows)


def _keys(table: Table) -> list[str]:
    return [key for key in ("patient", "visit") if key in table]


def _without(table: Table, excluded: tuple[str, ...]) -> Table:
    return Table(table.path, table.cells[~table.text("patient").isin(excluded)])


def _one_row_each(patients: Table) -> Table:
    cells = patients.cells.drop_duplicates()
    for row in cells.index[cells.duplicated(_keys(patients))]:
        problem = f"'{cells.patient[row]}' is listed twice with different values. Keep one row, or add a visit column."
        raise patients.error(row, "patient", problem)
    return Table(patients.path, cells)


def _check_listed(scans: Table, patients: Table) -> None:
    keys = max(_keys(scans), _keys(patients), key=len)
    listed, wanted = (pd.MultiIndex.from_arrays([table.text(key) for key in keys]) for table in (patients, scans))
    for row in scans.cells.index[~wanted.isin(listed)]:
        who = ", visit ".join(scans.cells.loc[row, keys])
        raise scans.error(row, keys[-1], f"patient {who} is not in {patients.path.name}. Add or exclude them.")


def _entries(table: Table, settings: Ingest) -> list[ScanEntry]:
    entries: dict[str, ScanEntry] = {}
    table.text("file")
    records = table.cells.to_dict("index")
    stems = Counter((cells["patient"], cells.get("visit"), Path(cells["file"]).stem) for cells in records.values())
    for row, cells in records.items():
        file, roi, phantom, high = (_file(table, row, column) for column in ("file", "roi", "phantom", "file_high"))
        if file is None:
            raise table.error(row, "file", "is empty. Name the scan's file, or remove the row.")
        patient, visit, stem = cells["patient"], cells.get("visit"), Path(cells["file"]).stem
        label = cells.get("scan") or (stem if stems[patient, visit, stem] == 1 else cells["file"])
        name = "-".join(dict.fromkeys(filter(None, (patient, visit, label))))
        if name in entries:
            raise table.error(row, "scan", f"'{name}' is listed twice. Remove one, or give each its own `scan`.")
        phantom = phantom or (settings.phantom.file if settings.phantom else None)
        acquisition = _acquisition(table, row, cells, settings.acquisition)
        entries[name] = ScanEntry(patient, visit or "", name, file, roi, phantom, acquisition, high, row)
    return [entries[name] for name in sorted(entries)]


def _file(table: Table, row: int, column: str) -> Path | None:
    if column not in table or not (cell := table.cells.at[row, column]):
        return None
    if not (path := table.path.parent / cell).is_file():
        raise table.error(row, column, f"there is no file {path}. Paths start at the table's folder.")
    return path


def _acquisition(table: Table, row: int, cells: dict[str, str], defaults: Acquisition) -> Acquisition:
    own = {key: cell for key, cell in cells.items() if key in Acquisition.model_fields and cell}
    for key in {"tgc", "axes"} & own.keys():
        with suppress(yaml.YAMLError):
            own[key] = yaml.load(own[key], yaml.BaseLoader)
    try:
        return Acquisition(**defaults.model_dump() | own) if own else defaults
    except ValidationError as error:
        raise InputError("\n".join(f"{table.path}, row {row}, column {explain(e)}" for e in distinct(error))) from error
