"""The order of the stages."""

import logging
from pathlib import Path

from quscli.config.load import load_study
from quscli.engine.runner import Runner
from quscli.stages import envelope, evaluate, features, ingest, maps, report, select, tasks, train
from quscli.stages.cohort import load_cohort
from quscli.stages.run import Run

log = logging.getLogger(__name__)

STAGES = {
    "ingest": ingest.update,
    "envelope": envelope.update,
    "maps": maps.update,
    "features": features.update,
    "select": select.update,
    "train": train.update,
    "evaluate": evaluate.update,
    "report": report.update,
}
CHECKS = {"ingest": ingest.check, "maps": maps.check, "features": features.check, "select": tasks.check}


def run_study(path: Path, stage: str | None = None, workers: int | None = None, force: bool = False) -> Run:
    """Bring one stage up to date, or without `stage`, as many as the study's labels allow."""
    study = load_study(path)
    order = list(STAGES)
    last = stage or ("report" if study.select.targets else "features")
    wanted = order[: order.index(last) + 1]
    forced = ((stage,) if stage else tuple(wanted)) if force else ()
    run = Run(study, load_cohort(study.ingest), Runner(study.output, workers, forced))
    for name in wanted:
        if name in CHECKS:
            CHECKS[name](run)
    for name in wanted:
        STAGES[name](run)
    run.require_all_scans()
    if not stage and last == "features":
        log.info("select.targets names no label column, so the study ends at features.")
    result = study.output / ("report.html" if last == "report" else last)
    log.info("%s: %s", "Done" if run.runner.computed else "Already up to date", result)
    return run
