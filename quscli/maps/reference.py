"""The reference-phantom method: dividing by a phantom's spectra cancels the probe and the beam."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field
from scipy import fft

from quscli.core.errors import ScanError
from quscli.core.scan import Region
from quscli.core.settings import Settings
from quscli.dsp.spectra import LEAST_BINS, block_spectra, echo_frequency_mhz, usable_band
from quscli.maps.estimator import Arrays, Phantom

LEAST_BLOCKS = 3
LEAST_LINES = 8


class SpectralSettings(Settings):
    window_wavelengths: Annotated[float, Field(ge=5, le=100)] = 15
    """Axial length of a spectral block, in wavelengths of the phantom's echo. Blocks overlap by half."""
    band_mhz: tuple[float, float] | None = None
    """A fixed frequency band. By default each scan uses the band that is clear of its noise."""


@dataclass(frozen=True)
class SpectralRatio:
    ratio: np.ndarray
    """(frame, block, frequency): the scan's power over the phantom's. NaN where a block misses the ROI."""
    depth_cm: np.ndarray
    frequency_mhz: np.ndarray
    strips: np.ndarray
    """(frame, strip, block, frequency): the same for each of the strips of lines that were asked for."""

    @property
    def db(self) -> np.ndarray:
        return 10 * np.log10(self.ratio)


def calibrate(phantom: Phantom, settings: SpectralSettings) -> Arrays:
    """The phantom's (block, frequency) power at every depth, averaged over its lines and frames."""
    scan = phantom.scan
    period = scan.sampling_mhz / echo_frequency_mhz(scan.echoes(0), scan.sampling_mhz)
    length = 2 * fft.next_fast_len(round(settings.window_wavelengths * period), real=True)
    if length > scan.geometry.samples:
        raise ScanError("the phantom's lines are shorter than one spectral block. Lower window_wavelengths.")
    frames = [block_spectra(scan.echoes(frame), length).mean(axis=0) for frame in range(len(scan.rf))]
    return {
        "power": np.array(frames, np.float64).mean(axis=0),
        "start_depth_mm": np.array(scan.geometry.start_depth_mm),
        "attenuation_db_cm_mhz": np.array(phantom.attenuation_db_cm_mhz),
    }


def spectral_ratio(
    region: Region, settings: SpectralSettings, calibration: Arrays, strips: Sequence[slice] = ()
) -> SpectralRatio:
    """The ROI's spectra over the phantom's, in blocks at the same depths, within the usable band."""
    scan, reference = region.scan, calibration["power"]
    hop = reference.shape[1] - 1
    origin = round(
        (calibration["start_depth_mm"].item() - scan.geometry.start_depth_mm) / scan.geometry.sample_spacing_mm
    )
    starts = origin + hop * np.arange(len(reference))
    power = np.full((len(region.envelope), 1 + len(strips), *reference.shape), np.nan)
    for frame, envelope in enumerate(region.envelope):
        lines, samples = region.box(frame)
        blocks = np.flatnonzero((starts >= samples.start) & (starts + 2 * hop <= samples.stop))
        if len(blocks):
            first, last = starts[blocks[0]], starts[blocks[-1]] + 2 * hop
            missing = np.isnan(envelope[:, first - samples.start : last - samples.start])
            whole = np.logical_not(sliding_window_view(missing, 2 * hop, axis=1)[:, ::hop].any(axis=2))
            spectra = block_spectra(scan.echoes(frame, lines, slice(first, last)), 2 * hop)
            for number, strip in enumerate((slice(None), *strips)):
                total = np.einsum("lbf,lb->bf", spectra[strip], whole[strip].astype(np.float32))
                count = whole[strip].sum(axis=0)
                power[frame, number, blocks] = total / np.where(count >= LEAST_LINES, count, np.nan)[:, None]

    present = np.isfinite(power[:, 0, :, 0])
    present[present.sum(axis=1) < LEAST_BLOCKS] = False
    if not present.any():
        needed_mm = (LEAST_BLOCKS + 2) * hop * scan.geometry.sample_spacing_mm
        raise ScanError(
            f"spectra need an ROI {needed_mm:.0f} mm deep and {LEAST_LINES} lines wide, within the depths "
            "that the phantom covers. Enlarge the ROI, or lower window_wavelengths."
        )
    used = present.any(axis=0)
    power, reference = np.where(present[:, None, :, None], power, np.nan)[:, :, used], reference[used]
    frequency = fft.rfftfreq(2 * hop, 1 / scan.sampling_mhz)
    if settings.band_mhz:
        band = slice(*np.searchsorted(frequency, settings.band_mhz))
        if len(frequency[band]) < LEAST_BINS or band.start == 0:
            raise ScanError(f"band_mhz must lie above 0 and span {LEAST_BINS * frequency[1]:.2g} MHz. Widen it.")
    else:
        band = usable_band(np.nanmean(power[:, 0], axis=0), reference, recorded=scan.recorded_band)
    depth_cm = scan.geometry.depth_at(starts[used] + hop - 0.5) / 10
    ratio = power[..., band] / reference[:, band]
    return SpectralRatio(ratio[:, 0], depth_cm, frequency[band], ratio[:, 1:])
