"""What a reader is, and how its raw array becomes a scan."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from quscli.core.acquisition import Acquisition
from quscli.core.errors import ScanError
from quscli.core.scan import Scan

AXES = ("frame", "line", "sample")


@dataclass(frozen=True)
class Recording:
    data: np.ndarray
    header: Acquisition = field(default_factory=Acquisition)
    """What the file itself states, including `axes` where the format fixes them."""


@dataclass(frozen=True)
class Reader:
    suffixes: tuple[str, ...]
    read: Callable[[Path, Acquisition], Recording]
    """Takes the file, and what the study states about it."""
    companions: Callable[[Path], list[Path]] = lambda path: []
    """The other files that `read` opens."""


def arrange(data: np.ndarray, axes: tuple[str, ...]) -> np.ndarray:
    """A view of `data` as (frame, line, sample)."""
    if data.ndim == 2 and len(axes) == 3:  # A single frame, or MATLAB dropping a trailing axis of length 1.
        axes = tuple(axis for axis in axes if axis != "frame")
    if data.ndim != len(axes):
        raise ScanError(f"the array has shape {data.shape}, but axes is [{', '.join(axes)}]. Correct axes.")
    if "frame" not in axes:
        data, axes = data[None], ("frame", *axes)
    return data.transpose([axes.index(axis) for axis in AXES])


def to_scan(recording: Recording, stated: Acquisition) -> Scan:
    # A study's `axes` is for its bare arrays; a format that fixes its own order needs none.
    stated = stated.model_copy(update={"axes": recording.header.axes or stated.axes})
    acquisition = stated.with_header(recording.header)
    rf = arrange(recording.data, acquisition.require("axes"))
    if rf.dtype.kind not in "iuf":
        raise ScanError(f"the array holds {rf.dtype} values, not real RF samples.")
    frames, lines, samples = rf.shape
    if not frames or lines < 2 or samples < 64:
        raise ScanError(f"axes gives {frames} frames of {lines} lines of {samples} samples. Correct axes.")
    if rf.dtype.kind == "f" and not all(np.isfinite(frame).all() for frame in rf):
        raise ScanError("the RF holds NaN or infinite values. Set the samples that were not recorded to zero.")
    depths, tgc = acquisition.geometry(lines, samples).depths_mm, acquisition.require("tgc")
    gain_db = np.zeros(samples) if tgc == "none" else np.interp(depths, *np.transpose(tgc))
    rf = np.ascontiguousarray(rf, np.float32 if rf.dtype == np.float16 else rf.dtype.newbyteorder("="))
    return Scan(rf, np.tile(gain_db.astype(np.float32), (frames, 1)), acquisition)
