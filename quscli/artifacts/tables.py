"""The CSV tables that users open."""

from pathlib import Path

import pandas as pd

from quscli.artifacts.files import published

# Spreadsheets run a cell that starts with one of these. An apostrophe in front keeps it text.
FORMULA = r"^(?='*[=+\-@\t\r])"
TEXT_COLUMNS = ("patient", "visit", "scan", "task", "model", "subset", "features")


def save_table(path: Path, table: pd.DataFrame) -> None:
    """Write `table`, unless the file already holds it."""
    guarded = table.replace(FORMULA, "'", regex=True)
    guarded.columns = guarded.columns.astype(str).str.replace(FORMULA, "'", regex=True)
    content = guarded.to_csv(index=False, lineterminator="\n").encode()
    if not path.is_file() or path.read_bytes() != content:
        with published(path) as draft:
            draft.write_bytes(content)


def load_table(path: Path) -> pd.DataFrame:
    """A table written by `save_table`."""
    text = dict.fromkeys(TEXT_COLUMNS, str)
    table = pd.read_csv(path, dtype=text, keep_default_na=False, na_values=[""], float_precision="round_trip")
    guard = f"^'{FORMULA[1:]}"
    table.columns = table.columns.str.replace(guard, "", regex=True)
    return table.replace(guard, "", regex=True)
