"""What surrounds the work on a study: its lock, its log file and its workers."""

import logging
import os
import platform
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from pathlib import Path

from quscli import __version__
from quscli.config.cluster import Cluster
from quscli.core.errors import QusError
from quscli.engine.calls import CANNOT_WRITE, Pool, cannot_write
from quscli.engine.cluster import Dask, start_queue
from quscli.engine.digests import stamp
from quscli.engine.locks import Shard, holding
from quscli.engine.records import BOOKS
from quscli.engine.resources import MB, worker_count
from quscli.engine.tidy import remove_drafts
from quscli.engine.workers import Processes, ThisProcess
from quscli.stages.run import Run

log = logging.getLogger(__name__)

# What one worker may need: the libraries, and so many times the largest scan.
WORKER_BYTES, SCAN_MULTIPLE = 500 * MB, 8


@contextmanager
def working(
    run: Run, command: str, workers: int | None = None, shard: Shard | None = None, isolated: bool = False
) -> Iterator[None]:
    """Unless `isolated`, a lone worker is this process itself, where a profiler can see it."""
    output, runner = run.study.output, run.runner
    try:
        with holding(output, shard) as runner.lease, _log_file(output, f"{command}-{shard}" if shard else command):
            if not shard:
                remove_drafts(output)
            runner.open_pool = partial(_open_pool, run, workers, shard, isolated)
            try:
                yield
            finally:
                runner.close()
                if runner.computed and not shard:
                    remove_drafts(output)
    except OSError as error:
        if error.errno in CANNOT_WRITE:
            raise QusError(cannot_write(error, output)) from error
        raise
    finally:
        runner.lease, runner.open_pool = None, ThisProcess


def _open_pool(run: Run, workers: int | None, shard: Shard | None, isolated: bool) -> Pool:
    if (cluster := run.study.cluster) and not workers and not shard:
        return Dask(lambda: cluster.scheduler or _start_queue(cluster, run.study.output))
    if not workers:
        largest = max(((stamp(scan.file) or [0])[0] for scan in run.cohort.scans), default=0)
        workers = worker_count(WORKER_BYTES + SCAN_MULTIPLE * largest)
    log.debug("workers: %d", workers)
    return Processes(workers) if workers > 1 or isolated else ThisProcess()


def _start_queue(cluster: Cluster, output: Path) -> object:
    assert cluster.queue and cluster.interface
    return start_queue(
        cluster.queue,
        cluster.workers,
        cluster.interface,
        keys=output / BOOKS,
        logs=output / "logs",
        memory=f"{cluster.memory_gb}GiB",
        job_extra_directives=list(cluster.directives) or None,
        prologue=cluster.prologue,
        **({"walltime": cluster.walltime} if cluster.walltime else {}),
    )


class _LogFile(logging.FileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk is reported once, by the result that cannot be written."""


@contextmanager
def _log_file(output: Path, title: str) -> Iterator[None]:
    (output / "logs").mkdir(exist_ok=True)
    handler = _LogFile(output / "logs" / f"{datetime.now():%Y%m%d-%H%M%S}-{title}-{os.getpid()}.log", encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)-7s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logger = logging.getLogger("quscli")
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    log.debug("quscli %s on %s: %s", __version__, platform.node(), shlex.join(sys.argv[1:]))
    try:
        yield
    except BaseException as error:
        foreseen = isinstance(error, QusError) or not isinstance(error, Exception)
        log.debug("Stopped: %s", str(error) or "interrupted", exc_info=not foreseen)
        raise
    finally:
        logger.setLevel(level)
        logger.removeHandler(handler)
        with suppress(OSError):
            handler.close()
