"""The envelope of RF echoes."""

import numpy as np
import scipy

from quscli.core.compiled import kernel
from quscli.core.offset import CONSTANT_RUN

MARGIN_SAMPLES = 96  # Echoes beyond a crop that keep the transform's edge effects outside it.


def envelope(rf: np.ndarray) -> np.ndarray:
    """|analytic signal| along the last axis, by real FFTs in the precision of `rf`."""
    samples = rf.shape[-1]
    length = scipy.fft.next_fast_len(samples, real=True)
    spectrum = scipy.fft.rfft(rf, length)
    spectrum *= -1j  # irfft drops the imaginary part at DC and Nyquist, as the Hilbert transform must.
    quadrature = scipy.fft.irfft(spectrum, length, overwrite_x=True)[..., :samples]
    return np.sqrt(rf * rf + quadrature * quadrature)


def continued(rf: np.ndarray, before: int, after: int) -> np.ndarray:
    """(line, sample) RF with margins where its recording ends: a zero, then its negated mirror image.

    That holds nothing at DC or the Nyquist frequency, where a plain step would ring along the whole line.
    """
    top, bottom = min(before, 1), min(after, 1)
    ended = np.pad(rf, ((0, 0), (top, bottom)))
    return np.pad(ended, ((0, 0), (before - top, after - bottom)), "reflect", reflect_type="odd")


def fade_margins(rf: np.ndarray, before: int, after: int) -> np.ndarray:
    """Taper the margins in place, so that bright shallow echoes do not wrap round onto faint deep ones."""
    rf[..., :before] *= np.hanning(2 * before + 1)[:before].astype(rf.dtype)
    rf[..., rf.shape[-1] - after :] *= np.hanning(2 * after + 1)[after + 1 :].astype(rf.dtype)
    return rf


@kernel
def blank_constant_runs(recorded: np.ndarray, amplitude: np.ndarray) -> None:
    """Set `amplitude` (line, sample) to NaN where the RF is dead, blanked or padded."""
    for line in range(recorded.shape[0]):
        # Every long run holds two neighbouring probes, so only those need a closer look.
        half, end = CONSTANT_RUN // 2, 0
        for probe in range(0, recorded.shape[1] - half, half):
            value = recorded[line, probe]
            if probe < end or recorded[line, probe + half] != value:
                continue
            start = end = probe
            while start > 0 and recorded[line, start - 1] == value:
                start -= 1
            while end < recorded.shape[1] and recorded[line, end] == value:
                end += 1
            if end - start >= CONSTANT_RUN:
                amplitude[line, start:end] = np.nan
