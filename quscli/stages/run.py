"""One run of one study: what the stages share."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar

from quscli.artifacts.names import safe_name
from quscli.config.study import Study
from quscli.core.errors import ScanError
from quscli.engine.job import Job
from quscli.engine.locks import Shard
from quscli.engine.runner import Failure, Runner
from quscli.stages.cohort import Cohort
from quscli.stages.scan_table import ScanEntry

log = logging.getLogger(__name__)

MOST_SHOWN = 20

Made = TypeVar("Made")


@dataclass(eq=False)
class Run:
    study: Study
    cohort: Cohort
    runner: Runner
    failures: dict[ScanEntry, Failure] = field(default_factory=dict)
    part_of: "Run | None" = None
    """For a shard, whose cohort has only its own scans: the run of the whole cohort."""
    remembered: dict[tuple[Callable, str], Any] = field(default_factory=dict, repr=False)

    def share(self, shard: Shard) -> "Run":
        scans = self.cohort.scans[shard.number - 1 :: shard.total]
        return Run(self.study, replace(self.cohort, scans=scans), self.runner, part_of=self)

    def path(self, stage: str, owner: str, name: str = "") -> Path:
        """Where a stage keeps a result for one scan or task."""
        return self.study.output.joinpath(stage, safe_name(owner), name)

    def update_scans(self, jobs_of: Callable[["Run", ScanEntry], list[Job]]) -> list[ScanEntry]:
        """Bring each scan's jobs up to date, note those that fail, and return the others."""
        jobs = {scan: jobs_of(self, scan) for scan in self.cohort.scans if scan not in self.failures}
        self.runner.attempt(job for own in jobs.values() for job in own)
        for scan, own in jobs.items():
            if failure := next(filter(None, map(self.runner.failure, own)), None):
                self.failures[scan] = failure
                level = logging.WARNING if len(self.failures) <= MOST_SHOWN else logging.DEBUG
                log.log(level, "scan %s failed in %s: %s", scan.name, failure.stage, failure.message)
        return [scan for scan in jobs if scan not in self.failures]

    def require_all_scans(self) -> None:
        if self.failures:
            raise ScanError(
                f"{len(self.failures)} of {len(self.cohort.scans)} scans failed; see "
                f"{self.study.output / 'failures.csv'}. Mend them, or list their patients in ingest.exclude."
            )


def once_per_run(work: Callable[[Run], Made]) -> Callable[[Run], Made]:
    """For a function whose result each later stage asks for again."""

    @wraps(work)
    def remembered(run: Run) -> Made:
        if (key := (work, "")) not in run.remembered:
            run.remembered[key] = work(run)
        return run.remembered[key]

    return remembered


def once_per_scan(describe: Callable[[Run, ScanEntry], Made]) -> Callable[[Run, ScanEntry], Made]:
    """For a function that describes a scan's job, which each later stage asks for again."""

    @wraps(describe)
    def remembered(run: Run, scan: ScanEntry) -> Made:
        if (key := (describe, scan.name)) not in run.remembered:
            run.remembered[key] = describe(run, scan)
        return run.remembered[key]

    return remembered
