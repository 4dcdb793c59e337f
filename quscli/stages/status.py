"""What is done, stale or failed. The stages are rehearsed, so the answer is the one a run would find."""

import logging
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from quscli.artifacts.files import rehearsal
from quscli.core.errors import ScanError
from quscli.engine.ledger import FAILED, NEW
from quscli.engine.locks import is_busy
from quscli.engine.runner import JobError
from quscli.engine.survey import CLEANED, Survey, Unfinished
from quscli.stages.failures import COLUMNS, failure_rows
from quscli.stages.pipeline import INTERMEDIATE, STAGES, checked_run, stages_up_to


@dataclass
class StageStatus:
    stage: str
    state: str
    """done, new, stale, failed or waiting."""
    done: int = 0
    stale: int = 0
    failed: int = 0
    cleaned: int = 0
    reasons: Counter[str] = field(default_factory=Counter)
    waits_for: str | None = None


@dataclass
class Status:
    output: Path
    running: bool
    up_to_date: bool
    stages: list[StageStatus]
    failures: list[dict[str, str]]


def study_status(path: Path) -> Status:
    run = checked_run(path, None, runner=Survey)
    survey, output = cast(Survey, run.runner), run.study.output
    tables: dict[str, str] = {}
    unfinished, of_cohort = set(), []
    logging.disable(logging.WARNING)
    try:
        for name in (names := stages_up_to(run.study, None)):
            survey.sparing = name in INTERMEDIATE
            with rehearsal() as withheld:
                try:
                    STAGES[name](run)
                except JobError as error:
                    of_cohort += error.failures
                    unfinished.add(name)
                except (Unfinished, ScanError):
                    unfinished.add(name)
            tables = {table.name: name for table in withheld} | tables
    finally:
        logging.disable(logging.NOTSET)
    stages: list[StageStatus] = []
    for name in names:
        reasons = Counter(reason for stage, reason in survey.found.values() if stage == name)
        reasons.update(f"{table} is outdated" for table, stage in tables.items() if stage == name)
        behind = next((s.stage for s in reversed(stages) if s.state not in ("done", "waiting")), None)
        stages.append(_summed_up(name, reasons, behind if name in unfinished else None))
    failures = [dict(zip(COLUMNS, row, strict=True)) for row in failure_rows(run, dict.fromkeys(of_cohort))]
    return Status(output, is_busy(output), all(stage.state == "done" for stage in stages), stages, failures)


def _summed_up(name: str, reasons: Counter, behind: str | None) -> StageStatus:
    done, failed = reasons.pop(None, 0), reasons.pop(FAILED, 0)
    cleaned = reasons.pop(CLEANED, 0) if name in INTERMEDIATE else 0
    state = "failed" if failed else "done"
    if reasons and not failed:
        state = "new" if not done and set(reasons) == {NEW} else "stale"
    elif behind and not failed:
        return StageStatus(name, "waiting", done, waits_for=behind)
    return StageStatus(name, state, done, reasons.total(), failed, cleaned, reasons)
