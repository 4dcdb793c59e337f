"""The stored forms of scans, regions and maps."""

from pathlib import Path

from quscli.artifacts.files import load_arrays, save_arrays
from quscli.core.acquisition import Acquisition
from quscli.core.scan import Region, Scan
from quscli.maps.estimator import Maps

AXES = ("frame", "line", "sample")
CENTRES = ("centre_lines", "centre_samples")


def save_scan(path: Path, scan: Scan) -> None:
    save_arrays(path, "scan", {"rf": scan.rf, "gain_db": scan.gain_db}, axes=AXES, acquisition=scan.acquisition)


def load_scan(path: Path) -> Scan:
    arrays, description = load_arrays(path, "scan")
    return Scan(arrays["rf"], arrays["gain_db"], Acquisition(**description["acquisition"]))


def save_region(path: Path, region: Region, quality: dict[str, float]) -> None:
    arrays = {"envelope": region.envelope, "corners": region.corners}
    save_arrays(path, "envelope", arrays, axes=AXES, quality=quality)


def load_region(path: Path, scan: Scan) -> Region:
    arrays, _ = load_arrays(path, "envelope")
    return Region(scan, arrays["envelope"], arrays["corners"])


def save_maps(path: Path, maps: Maps, units: dict[str, str]) -> None:
    centres = dict(zip(CENTRES, maps.centres, strict=True)) if maps.centres else {}
    save_arrays(path, "maps", maps.values | centres, axes=AXES, units=units, quality=maps.quality)


def load_maps(path: Path) -> Maps:
    arrays, description = load_arrays(path, "maps")
    centres = (arrays.pop(CENTRES[0]), arrays.pop(CENTRES[1])) if CENTRES[0] in arrays else None
    return Maps(arrays, centres, description["quality"])
