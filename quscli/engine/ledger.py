"""Knows which results are current, from a record of what each was made of."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from quscli import __version__
from quscli.artifacts.files import load_json, published, save_json
from quscli.core.errors import QusError
from quscli.engine.digests import code_digest, file_digest, stamp, value_digest
from quscli.engine.job import Job


class Ledger:
    def __init__(self, output: Path) -> None:
        self.output = output
        self._folder = output / ".quscli"
        self._inputs = _read(self._folder / "inputs.json", "input digests")
        self._unsaved = False
        self._ingredients: dict[Path, dict[str, str]] = {}

    def digest(self, path: Path) -> str:
        """An input file's hash. It is read again only when it has been touched."""
        name, now = str(path), stamp(path)
        if self._inputs.get(name, [None])[0] != now:
            self._inputs[name], self._unsaved = [now, file_digest(path)], True
        return self._inputs[name][1]

    def save(self) -> None:
        if self._unsaved:
            with published(self._folder / "inputs.json") as draft:
                save_json(draft, "input digests", self._inputs)
            self._unsaved = False

    def ingredients(self, job: Job) -> dict[str, str]:
        """A hash of each thing on which the job's result depends. Paths are not among them."""
        if job.path not in self._ingredients:
            hashes = {name: value_digest(self._identity(value)) for name, value in job.arguments.items()}
            self._ingredients[job.path] = hashes | {"code": value_digest([code_digest(), job.function.__name__])}
        return self._ingredients[job.path]

    def record_path(self, job: Job) -> Path:
        return self._folder / "records" / f"{job.path.relative_to(self.output)}.json"

    def why_stale(self, job: Job) -> str | None:
        """The reason to run `job`, or None if its result is current and whole."""
        record = _read(self.record_path(job), "record")
        if not {"ingredients", "results"} <= record.keys():
            return "new"
        before, now = record["ingredients"], self.ingredients(job)
        if changed := [name for name in before | now if before.get(name) != now.get(name)]:
            return f"{', '.join(changed)} changed"
        for name, (then, digest) in record["results"].items():
            path = job.path / name
            if not path.is_file():
                return "result missing"
            if stamp(path) != then and file_digest(path) != digest:
                return "result damaged"
        return None

    def _identity(self, value: Any) -> Any:
        if isinstance(value, Job):
            return self.ingredients(value)
        if isinstance(value, Path):
            return [value.suffix.lower(), self.digest(value)]
        if isinstance(value, dict):
            return {name: self._identity(item) for name, item in value.items()}
        return [self._identity(item) for item in value] if isinstance(value, list) else value


def write_record(record: Path, result: Path, ingredients: dict[str, str]) -> None:
    files = [path for path in (result, *result.rglob("*")) if path.is_file()]
    results = {str(path.relative_to(result)): [stamp(path), file_digest(path)] for path in files}
    with published(record) as draft:
        save_json(draft, "record", {"quscli": __version__, "ingredients": ingredients, "results": results})


def _read(path: Path, kind: str) -> dict[str, Any]:
    with suppress(FileNotFoundError, ValueError, QusError):  # A lost record only costs the work it vouched for.
        return load_json(path, kind)
    return {}
