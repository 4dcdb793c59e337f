"""What a reader is, and how its raw array becomes a scan."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from quscli.core.acquisition import Acquisition
from quscli.core.errors import ScanError
from quscli.core.scan import Scan
from quscli.dsp import iq
from quscli.dsp.signal_kind import is_detected

AXES = ("frame", "line", "sample")
MOST_BYTES = 4 << 30
MOST_COMPRESSION = 1100  # Just above what deflate can reach.
ALWAYS_ALLOWED_BYTES = 64 << 20

Points = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Recording:
    data: np.ndarray
    header: Acquisition = field(default_factory=Acquisition)
    """What the file itself states, including `axes` where the format fixes them."""
    frame_tgc: Sequence[Points] = ()
    """Each frame's own gain curve, which replaces the nominal one unless it is empty."""


@dataclass(frozen=True)
class Reader:
    suffixes: tuple[str, ...]
    read: Callable[[Path, Acquisition], Recording]
    """Takes the file, and what the study states about it."""
    companions: Callable[[Path], list[Path]] = lambda path: []
    """The other files that `read` opens."""


def check_size(shape: Sequence[int], item_bytes: int, stored_bytes: int) -> None:
    """Refuses an array before it is allocated."""
    size = math.prod(map(int, shape)) * item_bytes
    if size > MOST_BYTES:
        raise ScanError(f"it holds {size:,} bytes of samples; the limit is {MOST_BYTES:,}. Export fewer frames.")
    if size < 0 or size > ALWAYS_ALLOWED_BYTES + MOST_COMPRESSION * stored_bytes:
        raise wrong_size(size, stored_bytes)


def wrong_size(promised: int, found: int) -> ScanError:
    return ScanError(f"the header promises {promised:,} bytes, but {found:,} are there. Copy or export it again.")


def arrange(data: np.ndarray, axes: tuple[str, ...]) -> np.ndarray:
    """A view of `data` as (frame, line, sample), followed by the `iq` axis if there is one."""
    if "frame" in axes and data.ndim == len(axes) - 1:  # A single frame, or MATLAB dropping a trailing axis.
        axes = tuple(axis for axis in axes if axis != "frame")
    if data.ndim != len(axes):
        kind = " It appears to be channel data: beamform it first." if sum(n > 2 for n in data.shape) > 3 else ""
        raise ScanError(f"the array has shape {data.shape}, but axes is [{', '.join(axes)}].{kind or ' Correct axes.'}")
    if "frame" not in axes:
        data, axes = data[None], ("frame", *axes)
    return data.transpose([axes.index(axis) for axis in (*AXES, "iq") if axis in axes])


def to_scan(recording: Recording, stated: Acquisition) -> Scan:
    # A study's `axes` is for its bare arrays and masks; a format that fixes its own order needs none.
    acquisition = stated.with_header(recording.header.model_copy(update={"axes": None}))
    data = arrange(recording.data, recording.header.axes or stated.require("axes"))
    if data.dtype.kind not in "iufc":
        raise ScanError(f"the array holds {data.dtype} values, not samples.")
    check_size(data.shape, data.itemsize, data.nbytes)
    if data.dtype.kind in "fc" and not all(np.isfinite(frame).all() for frame in data):
        raise ScanError("it holds NaN or infinite values. Set the samples that were not recorded to zero.")
    paired = data.dtype.kind == "c" or data.ndim == 4
    if paired and acquisition.signal in ("rf", "bmode"):
        raise ScanError(f"signal is {acquisition.signal}, but the array holds IQ pairs. Correct or remove it.")
    acquisition = acquisition.model_copy(update={"signal": "iq" if paired else acquisition.signal or "rf"})
    frames, lines, samples = data.shape[:3]
    if not frames or lines < 2 or samples < (2 if acquisition.signal == "bmode" else 64):
        raise ScanError(f"it has {frames} frames of {lines} lines of {samples} samples. Check the file and axes.")
    if acquisition.signal == "bmode":
        return Scan(_native(data), np.zeros((frames, samples), np.float32), acquisition)
    if acquisition.signal == "iq":
        return _from_iq(data, acquisition, recording.frame_tgc)
    if is_detected(data[0]):
        raise ScanError(
            "it appears to be an envelope or a log-compressed B-mode image, not RF: its lines do not oscillate. "
            "Export RF or IQ, check axes, or set `signal: bmode` for a study of images."
        )
    return Scan(_native(data), _gain_db(data.shape, acquisition, recording.frame_tgc), acquisition)


def _native(data: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(data, np.float32 if data.dtype == np.float16 else data.dtype.newbyteorder("="))


def _gain_db(shape: tuple[int, ...], acquisition: Acquisition, frame_tgc: Sequence[Points]) -> np.ndarray:
    depths, tgc = acquisition.geometry(*shape[1:]).depths_mm, acquisition.require("tgc")
    gain_db = np.tile(_along(depths, 0 if tgc == "none" else tgc).astype(np.float32), (shape[0], 1))
    for frame, points in enumerate(frame_tgc):
        if points:
            gain_db[frame] = _along(depths, points)
    return gain_db


def _along(depths_mm: np.ndarray, curve: Points | float) -> np.ndarray:
    if isinstance(curve, int | float):
        return np.full(len(depths_mm), curve)
    return np.interp(depths_mm, *np.transpose(curve))


def _from_iq(data: np.ndarray, acquisition: Acquisition, frame_tgc: Sequence[Points]) -> Scan:
    if data.dtype.kind == "c":
        data = np.ascontiguousarray(data, np.complex64).view(np.float32)
    if data.shape[3:] not in ((), (2,)) or data[0, 0].size % 2:
        raise ScanError(f"the array, of shape {data.shape}, is not made of I and Q pairs. Correct axes or signal.")
    pairs = data.reshape(*data.shape[:2], -1, 2)[..., :: -1 if acquisition.iq_order == "qi" else 1]
    rate, demodulation = acquisition.require("sampling_mhz"), acquisition.demodulation_mhz
    # Without the true carrier, any that keeps the band above zero gives the true envelope.
    carrier = _along(acquisition.geometry(*pairs.shape[1:3]).depths_mm, demodulation or rate) / rate
    no_spectra = ""
    if not demodulation:
        no_spectra = (
            "the IQ's demodulation frequency is not given, so its spectra are unknown. Set demodulation_mhz "
            "([depth in mm, MHz] points if it slides with depth), or leave out the maps that need frequencies."
        )
    elif not acquisition.iq_order and iq.rises_with_depth(pairs[0], carrier):
        no_spectra = (
            "the echoes' frequency rises with depth, so the IQ's spectrum appears to be mirrored. "
            "Set `iq_order: qi` to swap I and Q, or `iq_order: iq` if it is right."
        )
    factor = iq.upsampling(carrier)
    check_size(pairs.shape[:3], 4 * factor, pairs.nbytes)
    rf = iq.remodulate(pairs, carrier, factor)
    acquisition = acquisition.model_copy(update={"sampling_mhz": rate * factor})
    return Scan(rf, _gain_db(rf.shape, acquisition, frame_tgc), acquisition, None, factor, no_spectra)
