"""IQ back to RF. `pairs` ends in (sample, 2), and `carrier` is in cycles per IQ sample, for each sample."""

import math

import numpy as np
from scipy import fft

PADDING = 32  # Keeps the end of a line from wrapping round onto its start.
LEAST_RISE = 0.03


def upsampling(carrier: np.ndarray) -> int:
    """The least power of two at which the whole recorded band fits below the Nyquist frequency."""
    return 1 << math.ceil(math.log2(2 * carrier.max() + 1))


def remodulate(pairs: np.ndarray, carrier: np.ndarray, factor: int) -> np.ndarray:
    """float32 (frame, line, sample): the real part of (I + jQ) exp(+j phase), sampled `factor` times as often."""
    frames, lines, samples, _ = pairs.shape
    length = fft.next_fast_len(samples + PADDING)
    half = (length + 1) // 2
    fine = np.interp(np.arange(samples * factor) / factor, np.arange(samples), carrier) / factor
    wave = (factor * np.exp(2j * np.pi * (np.cumsum(fine) - (fine + fine[0]) / 2))).astype(np.complex64)
    rf = np.empty((frames, lines, samples * factor), np.float32)
    wide = np.zeros((lines, length * factor), np.complex64)
    for frame in range(frames):
        spectrum = fft.fft(_complex(pairs[frame]), length)
        wide[:, :half], wide[:, half - length :] = spectrum[:, :half], spectrum[:, half:]
        rf[frame] = (fft.ifft(wide)[:, : samples * factor] * wave).real
    return rf


def rises_with_depth(pairs: np.ndarray, carrier: np.ndarray) -> bool:
    """Whether a frame's mean frequency rises with depth. Attenuation lowers it, unless the spectrum is mirrored."""
    signal = _complex(pairs)
    turns = (signal[:, 1:] * signal[:, :-1].conj()).sum(axis=0)  # White noise adds nothing to these.
    shallow, deep = (
        carrier[part].mean() + np.angle(turns[part].sum()) / (2 * np.pi)
        for part in np.array_split(np.arange(len(turns) // 10, len(turns)), 2)
    )
    return bool(deep > shallow + LEAST_RISE * carrier.mean())


def _complex(pairs: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(pairs, np.float32).view(np.complex64)[..., 0]
