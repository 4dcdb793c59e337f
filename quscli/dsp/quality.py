"""Measures how far a region's RF can be trusted, and refuses a scan that cannot give a valid number."""

from itertools import pairwise
from typing import Annotated

import numpy as np
import scipy
from pydantic import Field

from quscli.core.errors import ScanError
from quscli.core.scan import Region
from quscli.core.settings import Settings
from quscli.dsp.spectra import block_spectra, noise_floor, recorded_bins, usable_band, whole_blocks

BLOCK_SAMPLES = 128
TILE_LINES = 24
PROBED_LINES = 16
SPECTRAL_FRAMES = 3
SMOOTHED_BINS = 5
NOISE_SNR_DB = 3  # White noise alone reads about -2 dB.

Share = Annotated[float, Field(ge=0, le=1)]
Measures = dict[str, float]


class Limits(Settings):
    """A scan past one of these fails. Lesser faults are flagged in features/quality.csv and the report."""

    clipped: Share = 0.05
    """The share of the ROI's samples at the converter's limits."""
    noise: Share = 0.2
    """The share of the ROI whose echoes are below the noise floor."""
    frozen: Share = 0.9
    """The share of the frames that repeat the one before."""


def measure(region: Region) -> Measures:
    frames, scan = len(region.envelope), region.scan
    lines, samples = region.box(0)
    some_lines = slice(lines.start, lines.stop, 1 + len(region.inside) // PROBED_LINES)
    probed = (scan.recorded(frame, some_lines, samples) for frame in range(frames))
    frozen = sum(np.array_equal(*pair) for pair in pairwise(probed))
    found = {"frames": frames, "frames_frozen": frozen}
    axial_mm, lateral_mm = region.pixel_mm
    area = {"roi_mm2": float(region.inside.sum() * axial_mm * lateral_mm)}
    if scan.is_bmode:
        return found | (area if scan.acquisition.pixel_mm else {})
    return found | area | _amplitudes(region) | _spectra(region)


def check(measures: Measures, limits: Limits) -> None:
    faults = {
        "clipped": (measures.get("clipped_fraction", 0), "of the ROI is clipped", "Lower the gain, or move the ROI"),
        "noise": (measures.get("noise_fraction", 0), "of the ROI is below the noise floor", "Move the ROI up"),
        "frozen": (
            measures["frames_frozen"] / measures["frames"],
            "of the frames repeat the one before",
            "Record a live loop, or set envelope.frames to 1",
        ),
    }
    for key, (share, fault, remedy) in faults.items():
        if share > (limit := getattr(limits, key)):
            raise ScanError(f"{share:.1%} {fault}; the limit is {limit:.0%} (ingest.limits.{key}). {remedy}.")


def clipped_count(values: np.ndarray, upsampling: int) -> float:
    """No file says where its converter saturates. But live echoes reach their extremes once, and clipped ones often."""
    if not values.size:
        return 0
    parts = (values.real, values.imag) if values.dtype.kind == "c" else (values,)
    ties = [np.count_nonzero(part == extreme) for part in parts for extreme in (part.min(), part.max())]
    return sum(count for count in ties if count > 2 * upsampling) / len(parts)


def _amplitudes(region: Region) -> Measures:
    live, clipped = 0, 0.0
    for frame, envelope in enumerate(region.envelope):
        values = region.scan.recorded(frame, *region.box(frame))[envelope == envelope]
        live, clipped = live + len(values), clipped + clipped_count(values, region.scan.upsampling)
    if not live:
        raise ScanError("the RF is constant throughout the ROI. Move the ROI onto tissue.")
    dead = 1 - live / (len(region.envelope) * int(region.inside.sum()))
    return {"clipped_fraction": clipped / live, "dead_fraction": dead}


def _spectra(region: Region) -> Measures:
    """The noise floor is read off the frequencies that no echo reaches, in tiles of the ROI."""
    scan, (frames, lines, samples) = region.scan, region.envelope.shape
    length = min(BLOCK_SAMPLES * scan.upsampling, samples // 2 * 2)
    if recorded_bins(length // 2 + 1, scan.recorded_band).sum() < 4 * SMOOTHED_BINS:
        return {}
    groups = np.linspace(0, lines, max(1, lines // TILE_LINES), endpoint=False).astype(int)
    top = samples % (length // 2)  # The blocks end with the ROI, because noise comes from below.
    sums, counts = [], []
    for frame in np.unique(np.linspace(0, frames - 1, SPECTRAL_FRAMES).astype(int)):
        whole = whole_blocks(region.envelope[frame, :, top:], length)
        spectra = block_spectra(region.echoes(frame)[:, top:], length)
        sums.append(np.add.reduceat(spectra * whole[..., None], groups, dtype=np.float64))
        counts.append(np.add.reduceat(whole, groups, dtype=int))
    power, count = np.sum(sums, axis=0), np.sum(counts, axis=0)
    if not (used := count >= TILE_LINES / 3).any():
        return {}
    smooth = scipy.ndimage.uniform_filter1d(power[used], SMOOTHED_BINS)
    peak, floor = smooth[:, SMOOTHED_BINS - 1 :].max(axis=1), noise_floor(smooth, scan.recorded_band)[:, 0]
    snr_db = 10 * np.log10((peak / floor.clip(1e-12 * peak + 1e-300) - 1).clip(0.01))
    found = {
        "snr_db": float(np.median(snr_db)),
        "noise_fraction": float(np.average(snr_db < NOISE_SNR_DB, weights=count[used])),
    }
    if scan.no_spectra:
        return found
    try:
        bins = usable_band(power.sum(axis=0)[used.any(axis=0)], recorded=scan.recorded_band)
        band = np.fft.rfftfreq(length, 1 / scan.sampling_mhz)[bins]
    except ScanError:
        band = np.zeros(1)
    return found | {"band_low_mhz": float(band[0]), "band_high_mhz": float(band[-1])}
