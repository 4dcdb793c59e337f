"""Brings jobs up to date, as `make` does, across the machine's cores."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from joblib import Parallel, cpu_count, delayed
from tqdm import tqdm

from quscli.artifacts.files import published, remove
from quscli.core.errors import ScanError
from quscli.engine.job import Job, with_paths
from quscli.engine.ledger import Ledger, write_record

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Failure:
    stage: str
    message: str


class Runner:
    def __init__(self, output: Path, workers: int | None = None, forced: tuple[str, ...] = ()) -> None:
        """`forced` names the stages whose jobs run even when their results are current."""
        self.ledger = Ledger(output)
        self.workers = workers or cpu_count()
        self.forced = forced
        self.computed: list[Path] = []
        self._outcomes: dict[Path, Failure | None] = {}

    def update(self, jobs: Iterable[Job]) -> None:
        """Run those of `jobs` that are stale, after whatever stale results they need."""
        waves: dict[tuple[int, str], dict[Job, str]] = defaultdict(dict)
        depths: dict[Path, int] = {}

        def plan(job: Job) -> int:
            if job.path not in depths and job.path not in self._outcomes:
                if reason := "forced" if job.stage in self.forced else self.ledger.why_stale(job):
                    depths[job.path] = 1 + max(map(plan, job.needs), default=0)
                    waves[depths[job.path], job.stage][job] = reason
                else:
                    self._outcomes[job.path] = None
            return depths.get(job.path, 0)

        for job in jobs:
            plan(job)
        self.ledger.save()
        for (_, stage), wave in sorted(waves.items(), key=lambda item: item[0]):
            self._run(stage, wave)

    def failure(self, job: Job) -> Failure | None:
        """Why an updated job has no result: its own failure, or that of one it needs."""
        return self._outcomes[job.path]

    def _run(self, stage: str, wave: dict[Job, str]) -> None:
        ready = []
        for job in wave:
            self.ledger.record_path(job).unlink(missing_ok=True)
            remove(job.path)  # Whatever happens next, the stale result is never read again.
            if failure := next(filter(None, map(self.failure, job.needs)), None):
                self._outcomes[job.path] = failure
            else:
                ready.append(job)
        if not ready:
            return
        reasons = Counter(wave[job] for job in ready)
        log.info("%s: %s", stage, "; ".join(f"{count} to compute ({why})" for why, count in reasons.items()))
        calls = (
            delayed(_execute)(
                job.function,
                job.path,
                with_paths(job.arguments),
                self.ledger.record_path(job),
                self.ledger.ingredients(job),
            )
            for job in ready
        )
        parallel = Parallel(self.workers if len(ready) > 1 else 1, return_as="generator_unordered", max_nbytes=None)
        for path, message in tqdm(parallel(calls), stage, len(ready), leave=False, disable=None):
            self._outcomes[path] = Failure(stage, message) if message else None
            self.computed.append(path)


def _execute(
    function: Callable[..., None],
    path: Path,
    arguments: dict[str, Any],
    record: Path,
    ingredients: dict[str, str],
) -> tuple[Path, str | None]:
    try:
        with published(path) as draft:
            function(draft, **arguments)
    except ScanError as error:
        return path, str(error)
    write_record(record, path, ingredients)
    return path, None
