"""A runner that only looks: it finds what a run would do, and computes nothing."""

from collections.abc import Iterable
from pathlib import Path

from quscli.engine.job import Job
from quscli.engine.ledger import FAILED, MISSING
from quscli.engine.runner import Failure, Runner


class Unfinished(Exception):
    """What follows depends on results that have yet to be made."""


class Survey(Runner):
    def __init__(self, output: Path, seed: int | None = None) -> None:
        super().__init__(output, seed)
        self.found: dict[str, tuple[str, str | None]] = {}
        """By name: each job's stage, and why it is stale."""

    def attempt(self, jobs: Iterable[Job]) -> None:
        wanted = list(jobs)
        if self.sparing:
            for job in wanted:
                self._look(job)
        elif any([self._look(job) not in (None, FAILED) for job in wanted]):  # noqa: C419
            raise Unfinished

    def _look(self, job: Job) -> str | None:
        if (name := self.ledger.name(job)) not in self.found:
            reason = self.ledger.why_stale(job)
            failure = Failure(**self.ledger.record(name)["failure"]) if reason == FAILED else None
            for need in job.needs:
                if self._look(need) == FAILED and reason and reason != MISSING:
                    reason, failure = FAILED, failure or self.failure(need)
            self.found[name], self._outcomes[name] = (job.stage, reason), failure
        return self.found[name][1]
