"""Reads a study: its preset, overridden key by key by the study file and its stage files."""

from collections import defaultdict
from importlib import resources
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from quscli.config.study import STAGES, MapsSection, Study
from quscli.config.validation import Place, distinct, explain, places, remove, usual_spelling
from quscli.config.yaml_text import read_yaml
from quscli.core.errors import InputError, suggest
from quscli.core.paths import typed_path
from quscli.core.problems import Problems, gathering


def presets() -> dict[str, Path]:
    files = (Path(str(file)) for file in resources.files("quscli.presets").iterdir())
    return {file.stem: file for file in sorted(files) if file.suffix == ".yaml"}


def read_preset(name: str) -> dict[str, Any]:
    if name not in presets():
        raise InputError(f"There is no preset '{name}'. {suggest(name, presets())}")
    return read_yaml(presets()[name])


def load_study(path: Path, problems: Problems | None = None) -> Study:
    """`path` is a study file, or a stage file that names its study. The study's paths come back absolute.

    Keys that are noted in `problems` keep their defaults, so that the search for more can go on.
    """
    content, stage_file = _read(path), None
    if "study" in content:
        stage_file, path = path, path.parent / typed_path(str(content["study"]))
        content = _read(path)
    sources = dict.fromkeys(("output", *STAGES), path)
    with gathering(problems) as problems:
        for stage in STAGES:
            if isinstance(content.get(stage), str):
                sources[stage] = path.parent / typed_path(content.pop(stage))
                with problems.noting():
                    content[stage] = _read(sources[stage])
                    content[stage].pop("study", None)
        if stage_file and not any(source.exists() and stage_file.samefile(source) for source in sources.values()):
            problems.note(f"{path} does not use {stage_file.name}. Name it there, as in `select: {stage_file.name}`.")
        content["preset"] = preset = str(content.get("preset") or "").lower().replace("_", "-")
        if preset not in presets():
            problem = f"'{preset}' is not a preset" if preset else "is required"
            raise InputError(f"{path}: preset: {problem}. {suggest(preset, presets())}")
        defaults = read_preset(preset)
        for name in _undecided(content.get("maps"), defaults.get("maps", {})):
            problems.note(f"{sources['maps']}: maps.{name} has no value. Write `true` to add it, or `false`.")
        study = _validated(defaults, content, defaultdict(lambda: path, sources), problems)
        return study.model_copy(update={key: _rooted(getattr(study, key), sources[key].parent) for key in sources})


def _read(path: Path) -> dict[str, Any]:
    return read_yaml(path, usual_spelling)


def _undecided(maps: Any, preset: dict[str, Any]) -> list[str]:
    """An estimator that is named without a value may be meant to run, but by default it would not."""
    named = maps.items() if isinstance(maps, dict) else ()
    return [name for name, value in named if value is None and name in MapsSection.model_fields and name not in preset]


def _validated(
    defaults: dict[str, Any], content: dict[str, Any], sources: dict[Any, Path], problems: Problems
) -> Study:
    removed: set[Place] = set()
    while True:
        try:
            return Study.model_validate(overridden(defaults, content))
        except ValidationError as error:
            found = {place: problem for problem in distinct(error) for place in places(problem)}
        for place, problem in found.items():
            if place not in removed:
                problems.note(f"{sources[problem['loc'][0] if problem['loc'] else None]}: {explain(problem)}")
        removed |= found.keys()
        if not sum(remove(content, place) for place in found):
            raise InputError("\n".join(problems.lines))


def overridden(defaults: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """A key with no value keeps its default."""
    merged = dict(defaults)
    for key, value in given.items():
        default = defaults.get(key)
        if isinstance(value, dict):
            merged[key] = overridden(default if isinstance(default, dict) else {}, value)
        elif value is not None and not (isinstance(default, dict) and str(value).lower() == "true"):
            merged[key] = value
    return merged


def _rooted(value: Any, folder: Path) -> Any:
    if isinstance(value, BaseModel):
        return value.model_copy(update={name: _rooted(item, folder) for name, item in value})
    return (folder / typed_path(value)).resolve() if isinstance(value, Path) else value
