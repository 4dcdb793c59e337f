"""Workers on other machines, through Dask. They share the study's folders, so only calls and outcomes travel."""

import logging
import math
import shlex
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from quscli.core.errors import QusError
from quscli.core.extras import require
from quscli.engine.calls import Call, Outcome

log = logging.getLogger(__name__)

CONNECT_SECONDS = 600


class Dask:
    capacity = 5000

    def __init__(self, connect: Callable[[], Any]) -> None:
        """`connect` gives a scheduler's address, or a cluster that is then ours to close."""
        self._distributed = require("distributed", "cluster")
        for name in ("distributed.client", "distributed.scheduler", "tornado.application"):
            logging.getLogger(name).setLevel(logging.CRITICAL)  # They repeat our errors, or tell of mended ones.
        self._closing = ExitStack()
        try:
            target = connect()
            if not isinstance(target, str):
                self._closing.callback(target.close)
            self._client = self._closing.enter_context(self._distributed.Client(target, set_as_default=False))
        except BaseException as error:
            self.close()
            if isinstance(error, OSError | ValueError | RuntimeError):
                said = str(error).rpartition("stderr:")[2].split()  # A batch system's own words, if it has any.
                reason = " ".join(said or str(error).split())
                raise QusError(f"cluster: {reason}. Mend that, or work on this machine with --jobs.") from error
            raise
        self._ended = self._distributed.as_completed(loop=self._client.loop)
        self._names: dict[str, str] = {}
        count = len(self._client.nthreads())
        log.info("Dask at %s, workers so far: %d", self._client.scheduler.address, count)

    def submit(self, call: Call) -> None:
        future = self._client.submit(_run, call, pure=False)
        self._names[future.key] = call.name
        self._ended.add(future)

    def wait(self) -> Outcome:
        future = next(self._ended)
        name = self._names.pop(future.key)
        try:
            return future.result()
        except self._distributed.KilledWorker:
            return Outcome(name, QusError("every worker that took it died, most likely for lack of memory."), died=True)
        except Exception as error:
            raise QusError(f"The cluster failed: {type(error).__name__}: {error}") from error

    def close(self) -> None:
        self._closing.close()


def _run(call: Call) -> Outcome:
    return call()


def start_queue(
    queue: str, workers: int, interface: str, keys: Path, logs: Path, prologue: Iterable[str], **options: Any
) -> Any:
    """A scheduler in this process, and workers as batch jobs. Only holders of this run's TLS keys can connect."""
    jobqueue = require("dask_jobqueue", "cluster")
    require("cryptography", "cluster")
    kind = next(getattr(jobqueue, name) for name in dir(jobqueue) if name.lower() == f"{queue}cluster")
    configured = require("dask", "cluster").config.get(f"jobqueue.{kind.job_cls.config_name}.job-script-prologue")
    (begun := keys / "job-begun").unlink(missing_ok=True)
    cluster = kind(
        cores=1,
        processes=1,
        python=sys.executable,
        interface=interface,
        security=True,
        shared_temp_directory=str(keys),
        log_directory=str(logs),
        scheduler_options={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_extra_args=["--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
        job_script_prologue=[f"touch {shlex.quote(str(begun))}", *(prologue or configured or ())],
        **options,
    )

    async def submitted() -> None:
        cluster.scale(workers)
        await cluster

    try:
        cluster.sync(submitted)  # Else a refusal by the batch system would be a wait without end.
        _await_worker(cluster, begun, logs)
    except BaseException:
        with suppress(AssertionError):  # Dask's, on finding a job that was never submitted.
            cluster.close()
        raise
    cluster.adapt(minimum=workers, maximum=workers)  # Replaces workers that reach their time limit.
    return cluster


def _await_worker(cluster: Any, begun: Path, logs: Path) -> None:
    """Jobs may queue for days. But once one has begun, its worker must connect."""
    log.info("Waiting for the queue to start a worker.")
    deadline = math.inf
    while not cluster.scheduler.workers:
        if begun.exists():
            deadline = min(deadline, time.monotonic() + CONNECT_SECONDS)
        if time.monotonic() > deadline:
            raise QusError(
                f"cluster: a job began {CONNECT_SECONDS} s ago, but no worker has connected. See the logs in {logs}, "
                "and check cluster.prologue and cluster.interface."
            )
        time.sleep(0.2)
