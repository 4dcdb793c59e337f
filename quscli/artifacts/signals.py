"""The stored forms of scans, regions and maps."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from quscli.artifacts.files import load_arrays, save_arrays
from quscli.core.acquisition import Acquisition
from quscli.core.scan import Region, Scan
from quscli.maps.estimator import Maps

AXES = ("frame", "line", "sample")
CENTRES = ("centre_lines", "centre_samples")


def save_scan(path: Path, scan: Scan) -> None:
    arrays, description = {"rf": scan.rf, "gain_db": scan.gain_db}, _described(scan)
    if scan.high:
        arrays |= {"high_rf": scan.high.rf, "high_gain_db": scan.high.gain_db}
        description["high"] = _described(scan.high)
    save_arrays(path, "scan", arrays, axes=AXES, **description)


def load_scan(path: Path) -> Scan:
    arrays, description = load_arrays(path, "scan")
    scan = _scan(arrays["rf"], arrays["gain_db"], description)
    if "high" in description:
        return replace(scan, high=_scan(arrays["high_rf"], arrays["high_gain_db"], description["high"]))
    return scan


def _described(scan: Scan) -> dict[str, Any]:
    return {"acquisition": scan.acquisition, "upsampling": scan.upsampling, "no_spectra": scan.no_spectra}


def _scan(rf: np.ndarray, gain_db: np.ndarray, described: dict[str, Any]) -> Scan:
    acquisition = Acquisition(**described["acquisition"])
    return Scan(rf, gain_db, acquisition, None, described["upsampling"], described["no_spectra"])


def save_region(path: Path, region: Region, quality: Mapping[str, float | str]) -> None:
    arrays = {"envelope": region.envelope, "corners": region.corners, "inside": region.inside}
    save_arrays(path, "envelope", arrays, axes=AXES, quality=quality)


def load_region(path: Path, scan: Scan) -> Region:
    arrays, _ = load_arrays(path, "envelope")
    return Region(scan, arrays["envelope"], arrays["corners"], arrays["inside"])


def save_maps(path: Path, maps: Maps, units: dict[str, str]) -> None:
    centres = dict(zip(CENTRES, maps.centres, strict=True)) if maps.centres else {}
    save_arrays(path, "maps", maps.values | centres, axes=AXES, units=units, quality=maps.quality)


def load_maps(path: Path) -> Maps:
    arrays, description = load_arrays(path, "maps")
    centres = (arrays.pop(CENTRES[0]), arrays.pop(CENTRES[1])) if CENTRES[0] in arrays else None
    return Maps(arrays, centres, description["quality"])
