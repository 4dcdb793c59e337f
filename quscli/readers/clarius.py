"""Clarius RF, IQ and envelope streams: a `.raw` or `.raw.lzo` with its sidecars, or a whole `.tar` or `.zip`."""

import math
import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from quscli.core.acquisition import Acquisition, Binary
from quscli.core.errors import ScanError
from quscli.core.geometry import AXES
from quscli.readers import archives
from quscli.readers.archives import Members
from quscli.readers.binary import frames_in, mapped, values_at
from quscli.readers.clarius_text import Sidecar, frame_curves
from quscli.readers.limits import check_text_size
from quscli.readers.recording import Points, Reader, Recording

PACKAGES = (".tar", ".zip")
STREAM = re.compile(r"(\.raw)?\.(raw|lzo)$", re.IGNORECASE)
HEADER_BYTES, TIMESTAMP_BYTES = 20, 8
SIGNALS: dict[int, Any] = {2: "rf", 4: "iq", 1: "bmode"}  # By the bytes of a sample, from the most useful.
# Elements, pitch in mm and radius in mm.
PROBES: dict[str, tuple[float | None, ...]] = {"C3HD3": (192, 0.3, 45), "L15HD3": (192, 0.26, None)}


def read(path: Path, stated: Acquisition) -> Recording:
    if path.suffix.lower() in PACKAGES:
        files = archives.members(path)
        name = _best_stream(files, stated)
    else:
        files = {file.name: partial(mapped, file) for file in (path, *companions(path)) if file.is_file()}
        name = path.name
    sidecar_name, *gain_names = _beside(name)
    if sidecar_name not in files:
        raise ScanError(
            f"its Clarius sidecar {sidecar_name} is missing. Put it in the same folder, or for a flat file, "
            "describe the layout in `binary`."
        )
    sidecar = Sidecar(_text(files, sidecar_name))
    content = archives.unlzop(files[name]()) if name.lower().endswith(".lzo") else files[name]()
    _, frames, lines, samples, size = values_at(content, "<u4", 5)
    described = [sidecar.quantity(key) for key in ("number of lines", "samples per line")]
    if size not in SIGNALS or described != [lines, samples]:
        raise ScanError(
            f"it has {lines} lines of {samples} samples of {size} bytes, which is not what {sidecar_name} "
            "describes. Use the files of one capture."
        )
    layout = Binary(
        dtype="uint8" if size == 1 else "int16",
        lines=lines,
        samples=samples * (2 if size == 4 else 1),
        header_bytes=HEADER_BYTES,
        frame_header_bytes=TIMESTAMP_BYTES,
    )
    data = frames_in(content, layout, frames)
    rate, delay = sidecar.quantity("sampling rate", "mhz"), sidecar.quantity("delay samples")
    header = Acquisition(
        signal=SIGNALS[size],
        axes=AXES,
        sampling_mhz=rate,
        start_depth_mm=delay * stated.sound_speed_mm_us / (2 * rate) if rate and delay is not None else None,
        centre_mhz=sidecar.quantity("transmit frequency", "mhz"),
        focus_mm=sidecar.quantity("focal depth", "mm") or None,
        tgc=tuple(sidecar.block("tgc").points) or None,
        **_lateral(sidecar, lines, stated),
    )
    if size == 1:
        return Recording(data, header, is_prescan=True)
    times_ns = np.ndarray(frames, "<u8", content, HEADER_BYTES, layout.frame_bytes)
    return Recording(data, header, _frame_gains(files, gain_names, sidecar, times_ns))


def companions(path: Path) -> list[Path]:
    return [] if path.suffix.lower() in PACKAGES else [path.with_name(name) for name in _beside(path.name)]


def _beside(stream: str) -> list[str]:
    """The sidecar, then the gain files. Those of the envelope hold for the RF too."""
    stem = STREAM.sub("", stream)
    owners = dict.fromkeys((stem, re.sub(r"_(rf|iq)$", "_env", stem)))
    return [f"{stem}.yml", *(owner + suffix for owner in owners for suffix in (".tgc.yml", ".tgc"))]


def _text(files: Members, name: str) -> str:
    check_text_size(len(content := files[name]()))
    return content.tobytes().decode(errors="replace")


def _best_stream(files: Members, stated: Acquisition) -> str:
    streams: dict[str, dict[str, str]] = {signal: {} for signal in SIGNALS.values()}
    for name in sorted(filter(STREAM.search, files), reverse=True):  # An unpacked stream replaces its .lzo.
        if (sidecar := _beside(name)[0]) in files:
            sizes = Sidecar(_text(files, sidecar)).numbers("sample size")
            streams.get(SIGNALS.get(int(sizes[0]), "") if sizes else "", {})[sidecar] = name
    found = streams[stated.signal] if stated.signal else next(filter(None, streams.values()), {})
    if len(found) != 1:
        raise ScanError(
            f"it holds {len(found)} Clarius {stated.signal or 'raw'} streams with sidecars, where one is needed. "
            "Unpack it, and name a stream's file in the scan table."
        )
    return found.popitem()[1]


def _frame_gains(files: Members, names: list[str], sidecar: Sidecar, times_ns: np.ndarray) -> list[Points]:
    present = [name for name in names if name in files]
    if not present and sidecar.block("auto gain").text.strip().lower() in ("true", "on", "yes", "1"):
        raise ScanError(f"it was recorded with auto gain, but {names[-2]} is missing. Put it in the same folder.")
    return next(filter(None, (frame_curves(_text(files, name), times_ns) for name in present)), [])


def _lateral(sidecar: Sidecar, lines: int, stated: Acquisition) -> dict[str, Any]:
    listed = sidecar.block("lines")
    elements = np.array(listed.numbers("rx element"))
    if len(elements) != lines or lines < 2:
        raise ScanError(f"its sidecar lists {len(elements)} lines, but it has {lines}. Export it again.")
    if len(set(elements)) < lines:
        raise ScanError("it fires each line several times, so it appears to be Doppler data. Record B-mode RF or IQ.")
    step = (elements[-1] - elements[0]) / (lines - 1)
    if any(listed.numbers("angle")) or np.abs(elements - elements[0] - step * np.arange(lines)).max() > step / 4:
        raise ScanError("its lines are steered or unevenly spaced. Record plain B-mode with a linear or convex probe.")
    probe = sidecar.block("probe")
    count, pitch, radius = PROBES.get((stated.probe or "").upper(), (None, None, None))
    count, pitch = probe.quantity("elements") or count, probe.quantity("pitch", "um") or pitch
    radius = probe.quantity("radius", "mm") or radius
    if not (used_pitch := pitch or stated.pitch_mm):
        if stated.line_spacing_mm or stated.angle_step_deg:
            return {"radius_mm": radius}
        raise ScanError(
            f"its sidecar does not describe the probe. Set `probe` to {' or '.join(PROBES)}, or give pitch_mm, "
            "and radius_mm for a convex probe."
        )
    spacing, curvature = float(step * used_pitch), radius or stated.radius_mm
    return {
        "pitch_mm": pitch,
        "radius_mm": radius,
        "lateral_offset_mm": (elements[0] + elements[-1] - count + 1) / 2 * used_pitch if count else None,
        **({"angle_step_deg": math.degrees(spacing / curvature)} if curvature else {"line_spacing_mm": spacing}),
    }


READER = Reader((".raw", ".lzo", *PACKAGES), read, companions)
