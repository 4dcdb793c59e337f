"""Cuts the images that networks learn from out of each scan."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
import xxhash

from quscli.artifacts.files import save_arrays
from quscli.artifacts.signals import load_maps, load_region, load_scan
from quscli.core.errors import InputError
from quscli.core.extras import require
from quscli.engine.job import Job
from quscli.features.images import ImageSettings, grey_patches, map_squares
from quscli.models import MODELS
from quscli.stages import envelope, ingest, maps
from quscli.stages.run import Run
from quscli.stages.scan_table import ScanEntry
from quscli.validation.procedure import takes_images


def check(run: Run) -> None:
    """What the study's networks need, before any scan is processed."""
    train, images = run.study.train, run.study.features.images
    for name in filter(takes_images, train.models):
        if name == "resnet" and images and images.source == "nonlinearity":
            raise InputError("train.models: resnet takes grey images. Set features.images.source to bmode.")
        needs = dict.fromkeys(("torch", "safetensors", "optuna"), "nets")
        for module, extra in ({"transformers": "pretrained"} | needs if name == "resnet" else needs).items():
            if not find_spec(module):  # Importing them takes seconds.
                require(module, extra)
        kind = getattr(MODELS[name], "builds_on", name)
        if (file := getattr(train, kind).start_from) and not file.is_file():
            raise InputError(f"train.{kind}.start_from: there is no file {file}.")
        if name == "resnet" and (folder := getattr(train, name).folder) and not (folder / "config.json").is_file():
            raise InputError(f"train.resnet.folder: there is no config.json in {folder}.")


def job(run: Run, scan: ScanEntry) -> Job:
    settings = run.study.features.images
    assert settings
    arguments = {"scan": ingest.scan_job(run, scan), "envelope": envelope.job(run, scan), "settings": settings}
    if settings.source == "nonlinearity":
        if "nonlinearity" not in run.study.estimators:
            raise InputError("features.images.source is nonlinearity, so set `maps: {nonlinearity: true}`.")
        arguments["ratios"] = next(job for job in maps.jobs(run, scan) if job.path.stem == "nonlinearity")
    return Job("features", run.path("features/images", scan.name, "images.h5"), _cut, arguments)


def _cut(path: Path, scan: Path, envelope: Path, settings: ImageSettings, ratios: Path | None = None) -> None:
    region = load_region(envelope, load_scan(scan))
    if ratios:
        stored = load_maps(ratios)
        assert stored.centres
        axial, lateral = region.pixel_mm
        step = np.diff(stored.centres[1]).max(initial=1)
        squares = map_squares(np.stack(list(stored.values.values()), 1), (axial * step, lateral), settings)
        frames = list(squares[:, None])
    else:
        frames = [grey_patches(region, frame, settings) for frame in range(len(region.envelope))]
    arrays = {"images": np.concatenate(frames), "frame": np.repeat(np.arange(len(frames)), list(map(len, frames)))}
    recorded = (np.ascontiguousarray(region.scan.rf[frame], np.float32) for frame in range(len(frames)))
    marks = [xxhash.xxh3_64_intdigest(frame.data) for frame in recorded if np.ptp(frame)]
    save_arrays(path, "images", arrays, axes=("image", "channel", "row", "column"), recorded_frames=marks)
