"""A job as a worker receives it. The same call runs in this process, in a worker process or on a cluster."""

import errno
import os
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from quscli.artifacts.files import files_in, published
from quscli.core.errors import InputError, QusError, ScanError
from quscli.core.workspace import workspace
from quscli.engine.digests import code_digest, stamp, value_digest
from quscli.engine.locks import Lease, waiting_for
from quscli.engine.records import BOOKS, made, read_book, record_path, write_book

CANNOT_WRITE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)

# Libraries keep global state, such as a random seed, so a worker with several threads takes one call at a time.
_one_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Outcome:
    name: str
    error: QusError | None = None
    details: str = ""
    """A traceback, for the log."""
    fatal: bool = False
    """The other jobs would fail likewise."""
    died: bool = False
    seconds: float = 0


@dataclass(frozen=True)
class Call:
    function: Callable[..., None]
    arguments: dict[str, Any]
    output: Path
    name: str
    record: dict[str, Any]
    inputs: dict[str, list[int]]
    """The stamp of each input file, as it was hashed."""
    code: str
    lease: Lease | None
    replaces: list[int] | None
    """The stamp of the record that was found stale."""

    def __call__(self) -> Outcome:
        start = time.perf_counter()
        try:
            with _one_at_a_time:
                self._check_worker()
                self._make()
        except Exception as error:
            explained, fatal = _explained(error, self.output)
            return Outcome(self.name, explained, traceback.format_exc(), fatal)
        return Outcome(self.name, seconds=time.perf_counter() - start)

    def _make(self) -> None:
        path, record = self.output / self.name, record_path(self.output, self.name)
        # Shards all need some results, such as a phantom's. The first makes them, while the others wait.
        shared = self.lease is not None and self.lease.shard is not None
        with waiting_for(self.output, f"jobs/{value_digest(self.name)}") if shared else nullcontext():
            if shared and stamp(record) != self.replaces and _vouches(read_book(record, "record"), self.record["key"]):
                return
            unfinished = self.output / BOOKS / "unfinished" / self.record["stage"]
            with workspace(unfinished / value_digest([self.name, self.record["key"]])):
                with published(path, read_book(record, "record").get("results", ())) as draft:
                    self.function(draft, **self.arguments)
                    self._check_inputs()
                    self._check_worker()
                    names = files_in(draft)
                write_book(record, "record", self.record | made(path, names))

    def _check_worker(self) -> None:
        if code_digest() != self.code:
            raise InputError("A worker has another version of quscli than this machine. Install the same one on all.")
        if self.lease and not self.lease.token.exists():
            raise InputError(f"A worker cannot see this run in {self.output}. All machines must share that folder.")

    def _check_inputs(self) -> None:
        for name, then in self.inputs.items():
            if (now := stamp(name)) is None or now[:2] != then[:2]:  # Size and time: machines agree on no more.
                raise ScanError(f"{name} changed during the run. Run again once it is whole.")


class Pool(Protocol):
    """Where calls run."""

    capacity: int

    def submit(self, call: Call) -> None: ...

    def wait(self) -> Outcome:
        """Of the next call to end."""
        ...

    def close(self) -> None:
        """Stops at once, whatever is running."""
        ...


def _vouches(record: dict[str, Any], key: str) -> bool:
    return record.get("key") == key and "results" in record


def _explained(error: Exception, output: Path) -> tuple[QusError, bool]:
    """A plain error that can cross to another process, and whether it should end the run."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, OSError) and cause.errno in CANNOT_WRITE:
            return QusError(cannot_write(cause, output)), True
        cause = cause.__cause__ or cause.__context__
    for kind in (InputError, ScanError, QusError):
        if isinstance(error, kind):
            return kind(str(error)), kind is InputError
    if isinstance(error, MemoryError):
        return QusError("out of memory. Give the run more, or fewer --jobs."), False
    return QusError(f"unexpected {type(error).__name__}: {error} (the run's log has the traceback)"), False


def cannot_write(error: OSError, output: Path) -> str:
    reason = os.strerror(error.errno or 0)
    return f"Cannot write in {output}: {reason}. Mend that and run again: finished results are kept."
