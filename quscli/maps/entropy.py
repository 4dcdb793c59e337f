"""Shannon entropy of the envelope's histogram, in equal bins from each window's least value to its greatest."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat

from quscli.core.compiled import kernel
from quscli.core.papers import CHUANG
from quscli.core.scan import Region
from quscli.dsp.decay import depth_decay
from quscli.dsp.windows import Grid
from quscli.maps.estimator import Coverage, Estimator, Maps, Output, WindowSettings, count_windows

LEAST_PIXELS = 10

OUTPUTS = {"entropy": Output("Entropy of the envelope", "bits", (4, 5.6))}


class Entropy(WindowSettings):
    """A map of the envelope's Shannon entropy."""

    window_pulses: PositiveFloat | None = 1
    """The side of a square window, in units of `ingest.acquisition.pulse_length_mm`."""
    coverage: Coverage = 1
    """A window counts only if this fraction of its pixels is usable. Fewer pixels lower the entropy."""
    bins: Annotated[int, Field(ge=2, le=1000)] = 50
    """The bins of each window's histogram."""

    references = (CHUANG,)

    def describe(self) -> str:
        return (
            f"The Shannon entropy of the envelope was taken over {self.bins} equal bins from the least to the "
            f"greatest value, after its decay with depth was removed, in windows of {self.window_text}."
        )


def estimate(region: Region, settings: Entropy) -> Maps:
    grid, decay = settings.grid(region), depth_decay(region.envelope)
    least, counts = max(LEAST_PIXELS, settings.least_pixels(grid)), np.arange(grid.lines * grid.samples + 1)
    n_log_n = counts * np.log2(counts.clip(1))
    entropy = np.array([_entropies(frame / decay, grid, settings.bins, least, n_log_n) for frame in region.envelope])
    windows = count_windows(entropy, "entropy", grid, least)
    quality = {"entropy_windows": windows, "entropy_window_pixels": float(counts[-1])}
    return Maps({"entropy": entropy}, grid.centres(region.envelope.shape[1:]), quality)


@kernel
def _entropies(amplitude: np.ndarray, grid: Grid, bins: int, least: int, n_log_n: np.ndarray) -> np.ndarray:
    lines, samples, line_step, sample_step = grid
    across, down = (len(amplitude) - lines) // line_step + 1, (amplitude.shape[1] - samples) // sample_step + 1
    entropy = np.full((across, down), np.nan, np.float32)
    # With its lines interleaved, a strip holds each window as one stretch, which the compiler vectorises.
    strip, size = np.empty(amplitude.shape[1] * lines, np.float32), lines * samples
    places, counts = np.empty(size, np.uint32), np.empty(bins + 1, np.uint32)
    for column in range(across):
        for line in range(lines):
            for sample in range(amplitude.shape[1]):
                strip[np.uint64(sample * lines + line)] = amplitude[column * line_step + line, sample]
        for row in range(down):
            window = strip[row * sample_step * lines :][:size]
            if np.isnan(window[samples // 2 * lines + lines // 2]):
                continue
            _histogram(window, places, counts)
            usable = size - counts[bins]
            if usable >= least:
                total = 0.0
                for place in range(bins):
                    total += n_log_n[counts[place]]
                entropy[column, row] = (n_log_n[usable] - total) / usable
    return entropy


@kernel
def _histogram(window: np.ndarray, places: np.ndarray, counts: np.ndarray) -> None:
    """The last of `counts` takes the NaNs."""
    bins, bits = len(counts) - 1, window.view(np.uint32)
    # Amplitudes sort as their bit patterns do, with NaN last. Unlike floats, those reduce in vectors.
    lowest, highest = np.uint32(0xFFFFFFFF), np.uint32(0)
    for i in range(len(bits)):
        lowest, highest = min(lowest, bits[i]), max(highest, bits[i] if window[i] >= 0 else np.uint32(0))
    low, high = np.uint32(lowest).view(np.float32), np.uint32(highest).view(np.float32)
    scale, last = np.float32(bins / (high - low) if high > low else 0), np.float32(bins - 1)
    for i in range(len(window)):
        places[i] = np.int32(min((window[i] - low) * scale, last) if window[i] >= 0 else np.float32(bins))
    for place in range(len(counts)):
        counts[place] = 0
    for i in range(len(places)):
        counts[places[i]] += np.uint32(1)


ESTIMATOR = Estimator(Entropy, OUTPUTS, estimate)
