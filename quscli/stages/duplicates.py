"""Refuses one scan under two patients, which would put it on both sides of a fold."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from quscli.artifacts.files import load_json, save_json
from quscli.artifacts.signals import load_scan
from quscli.core.problems import refuse
from quscli.dsp.likeness import alike, marks
from quscli.engine.job import Job
from quscli.readers import with_companions
from quscli.stages.cohort import ScanEntry
from quscli.stages.run import Run


def check_files(run: Run) -> None:
    """Copies of a file, before any work."""
    owners: dict[tuple[str, ...], ScanEntry] = {}
    pairs = []
    for scan in run.cohort.scans:
        if scan.file.stat().st_size:
            content = map(run.runner.ledger.digest, with_companions(scan.file))
            pairs.append((owners.setdefault((*content, scan.acquisition.variable or ""), scan), scan))
    _refuse(run, pairs)


def check_samples(run: Run, converted: dict[ScanEntry, Job]) -> None:
    """The same frame in files that differ."""
    if len({scan.patient for scan in converted}) > 1:
        job = Job("ingest", run.study.output / "duplicates.json", _compare, {"scans": list(converted.values())})
        run.runner.update([job])
        scans = list(converted)
        _refuse(run, ((scans[first], scans[second]) for first, second in load_json(job.path, "duplicates")["pairs"]))


def _compare(path: Path, scans: list[Path]) -> None:
    by_size: dict[tuple[int, ...], list[tuple[int, np.ndarray]]] = defaultdict(list)
    for number, scan in enumerate(map(load_scan, scans)):
        for recording in filter(None, (scan, scan.high)):
            by_size[recording.rf.shape[1:]].append((number, marks(recording)))
    pairs = {
        tuple(sorted((group[first][0], group[second][0])))
        for group in by_size.values()
        for first, second in alike([found for _, found in group])
    }
    save_json(path, "duplicates", {"pairs": sorted(pairs)})


def _refuse(run: Run, pairs: Iterable[tuple[ScanEntry, ScanEntry]]) -> None:
    refuse(
        f"{run.study.ingest.scans}, rows {a.row} and {b.row}, column file: {a.file.name} of patient {a.patient} and "
        f"{b.file.name} of patient {b.patient} are the same scan, which would leak across folds. Remove one."
        for a, b in pairs
        if a.patient != b.patient
    )
