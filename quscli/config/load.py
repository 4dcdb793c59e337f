"""Reads a study: its preset, overridden key by key by the study file and its stage files."""

from collections.abc import Iterable, Mapping
from importlib import resources
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from quscli.config.study import STAGES, Study
from quscli.config.yaml_text import read_yaml
from quscli.core.errors import InputError, suggest
from quscli.core.problems import Problems


def presets() -> dict[str, Path]:
    files = (Path(str(file)) for file in resources.files("quscli.presets").iterdir())
    return {file.stem: file for file in sorted(files) if file.suffix == ".yaml"}


def read_preset(name: str) -> dict[str, Any]:
    if name not in presets():
        raise InputError(f"There is no preset '{name}'. {suggest(name, presets())}")
    return read_yaml(presets()[name])


def load_study(path: Path, problems: Problems | None = None) -> Study:
    """`path` is a study file, or a stage file that names its study. The study's paths come back absolute."""
    content, stage_file = read_yaml(path), None
    if "study" in content:
        stage_file, path = path, path.parent / str(content["study"])
        content = read_yaml(path)
    sources = dict.fromkeys(("output", *STAGES), path)
    for stage in STAGES:
        if isinstance(content.get(stage), str):
            sources[stage] = path.parent / content[stage]
            content[stage] = read_yaml(sources[stage])
            content[stage].pop("study", None)
    if stage_file and not any(stage_file.samefile(source) for source in sources.values()):
        raise InputError(f"{path} does not use {stage_file.name}. Name it there, as in `select: {stage_file.name}`.")
    if (preset := str(content.get("preset") or "")) not in presets():
        raise InputError(f"{path}: preset: '{preset}' is not a preset. {suggest(preset, presets())}")
    try:
        study = Study.model_validate(overridden(read_preset(preset), content))
    except ValidationError as error:
        problems = (
            f"{sources.get(str(e['loc'][0]), path) if e['loc'] else path}: {explain(e)}" for e in distinct(error)
        )
        raise InputError("\n".join(problems)) from error
    return study.model_copy(update={key: _rooted(getattr(study, key), sources[key].parent) for key in sources})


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


def distinct(error: ValidationError) -> Iterable[Mapping[str, Any]]:
    """Without the echo that a bad item causes in its list."""
    found = error.errors()
    return [e for e in found if e["type"] != "too_short" or len(found) == 1]


def explain(problem: Mapping[str, Any]) -> str:
    key = ".".join(part for part in problem["loc"] if isinstance(part, str) and "[" not in part)
    message = problem["msg"].removeprefix("Value error, ").replace("tuple", "list")
    if problem["type"] == "model_type":
        message = "Input should be `key: value` settings"
    if isinstance(problem["input"], str):
        message += f" (it is '{problem['input']}')"
    return f"{key}: {message}" if key else message


def _rooted(value: Any, folder: Path) -> Any:
    if isinstance(value, BaseModel):
        return value.model_copy(update={name: _rooted(item, folder) for name, item in value})
    return (folder / value.expanduser()).resolve() if isinstance(value, Path) else value
