"""Removes what a study no longer needs. Only what the engine wrote is ever touched."""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path, PurePosixPath

from quscli.artifacts.files import DRAFT, remove
from quscli.engine.job import is_bulky
from quscli.engine.ledger import Ledger
from quscli.engine.records import BOOKS, record_path, recorded_names


def remove_drafts(output: Path) -> None:
    """Those that killed runs and workers have left."""
    for folder, folders, files in os.walk(output):
        if BOOKS in folders and Path(folder) != output:  # Another output, under a lock of its own.
            folders.clear()
            continue
        for name in (*folders, *files):
            if name.startswith(DRAFT):
                remove(Path(folder, name))


def remove_obsolete(ledger: Ledger, stages: Collection[str]) -> int:
    """The results of `stages` that this run never met, such as those of a removed scan. Returns their number."""
    unmet = [name for name in recorded_names(ledger.output) if name not in ledger.keys]
    obsolete = [name for name in unmet if ledger.record(name).get("stage") in stages]
    in_use = {str(folder) for name in ledger.keys for folder in PurePosixPath(name).parents} if obsolete else set()
    for name in obsolete:
        if name not in in_use and not any(str(folder) in ledger.keys for folder in PurePosixPath(name).parents):
            _remove_with_empty_folders(ledger.output / name, ledger.output)
        _remove_with_empty_folders(record_path(ledger.output, name), ledger.output)
    return len(obsolete)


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
            _remove_with_empty_folders(path, ledger.output)
    return freed


def _remove_with_empty_folders(path: Path, output: Path) -> None:
    remove(path)
    with suppress(OSError):
        for folder in path.relative_to(output).parents[:-1]:
            (output / folder).rmdir()
