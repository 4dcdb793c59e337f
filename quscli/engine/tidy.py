"""Removes what a study no longer needs. Only what the engine wrote is ever touched."""

import os
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from quscli.artifacts.files import DRAFT, remove, remove_files
from quscli.engine.job import is_bulky
from quscli.engine.ledger import Ledger
from quscli.engine.records import BOOKS, recorded_names


def remove_drafts(output: Path) -> None:
    """Those that killed runs and workers have left."""
    for folder, folders, files in os.walk(output):
        if BOOKS in folders and Path(folder) != output:  # Another output, under a lock of its own.
            folders.clear()
            continue
        for name in (*folders, *files):
            if name.startswith(DRAFT):
                remove(Path(folder, name))


def obsolete(ledger: Ledger, stages: Collection[str]) -> dict[str, str]:
    """The stage of each result of `stages` that this run never met, such as those of a removed scan."""
    unmet = {
        name: ledger.record(name).get("stage") for name in recorded_names(ledger.output) if name not in ledger.keys
    }
    return {name: str(stage) for name, stage in unmet.items() if stage in stages}


def forget(ledger: Ledger, names: Collection[str]) -> None:
    """Removes results and their records."""
    in_use = {str(folder) for name in ledger.keys for folder in PurePosixPath(name).parents} if names else set()
    for name in names:
        if name not in in_use and not any(str(folder) in ledger.keys for folder in PurePosixPath(name).parents):
            remove_result(ledger, name)
        remove_files(ledger.output / BOOKS, [f"records/{name}.json"])


def remove_result(ledger: Ledger, name: str) -> None:
    """Only the files that its record lists: a folder may hold a user's too."""
    files = [f"{name}/{file}" for file in ledger.record(name).get("results", ["."])]
    remove_files(ledger.output, files)


def remove_unfinished(output: Path, stage: str) -> None:
    """Checkpoints of jobs that will never be taken up again, since the stage is done."""
    remove(output / BOOKS / "unfinished" / stage)


def remove_arrays(ledger: Ledger, stages: Collection[str]) -> int:
    """Returns the bytes freed. The records stay, and go on vouching for what was made from the arrays."""
    freed = 0
    for name in recorded_names(ledger.output):
        path = ledger.output / name
        if is_bulky(path) and path.is_file() and ledger.record(name).get("stage") in stages:
            freed += path.stat().st_size
            remove_result(ledger, name)
    return freed
