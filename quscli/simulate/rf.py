"""RF echoes with known statistics and attenuation. It shares no signal code with the estimators.

The model is statistical, not acoustic: white scatterers are filtered by a pulse whose spectrum changes
with depth, and the envelope's distribution is imposed afterwards, because filtering pushes any
distribution towards Rayleigh.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

SOUND_SPEED_MM_US = 1.54
PULSE_SAMPLES = 128
BLOCK_SAMPLES = 128
QUANTILES = 1 << 16

Envelope = Callable[[np.random.Generator, int], np.ndarray]


@dataclass(frozen=True)
class Probe:
    centre_mhz: float = 3.0
    bandwidth: float = 0.6
    """Of the round trip, at -6 dB, as a fraction of the centre frequency."""
    sampling_mhz: float = 20.0
    line_spacing_mm: float = 0.25
    beam_mm: float = 1.5
    tgc_db_cm: float = 3.0
    noise_db: float = -75.0
    """Electronic noise, against an echo from the probe's face."""
    dc_offset: float = 60.0
    counts: float = 1000.0
    """The RMS of an echo from the probe's face."""

    @property
    def spectral_sd_mhz(self) -> float:
        return self.bandwidth * self.centre_mhz / 2.355

    def depths_mm(self, samples: int) -> np.ndarray:
        return np.arange(samples) * SOUND_SPEED_MM_US / (2 * self.sampling_mhz)

    def gain_db(self, depth_mm: np.ndarray) -> np.ndarray:
        return self.tgc_db_cm * np.minimum(depth_mm, 80) / 10

    def acquisition(self) -> dict[str, Any]:
        """As a study file states it."""
        return {
            "sampling_mhz": self.sampling_mhz,
            "centre_mhz": self.centre_mhz,
            "line_spacing_mm": self.line_spacing_mm,
            "start_depth_mm": 0,
            "pulse_length_mm": round(4.29 * SOUND_SPEED_MM_US / (4 * np.pi * self.spectral_sd_mhz), 3),
            "tgc": [[0, 0], [80, 8 * self.tgc_db_cm]],
        }


@dataclass(frozen=True)
class Tissue:
    attenuation: float
    """One way, in dB/cm/MHz, below the body wall."""
    envelope: Envelope | None = None
    """Draws amplitudes of the distribution to impose; Rayleigh if not given."""
    wall_mm: float = 0.0
    wall_attenuation: float = 0.0
    backscatter_exponent: float = 0.0
    """Backscattered power rises as frequency to this power."""
    echogenicity_db: float = 0.0

    def loss_db_mhz(self, depth_mm: Any) -> Any:
        """The one-way loss down to a depth."""
        wall = np.minimum(depth_mm, self.wall_mm)
        return (wall * self.wall_attenuation + (depth_mm - wall) * self.attenuation) / 10


def homodyned_k(alpha: float, k: float) -> Envelope:
    def draw(random: np.random.Generator, count: int) -> np.ndarray:
        diffuse = np.sqrt(random.gamma(alpha, size=count)) * (
            random.normal(size=count) + 1j * random.normal(size=count)
        )
        return np.abs(k * np.sqrt(alpha) + diffuse)

    return draw


def nakagami(m: float) -> Envelope:
    return lambda random, count: np.sqrt(random.gamma(m, size=count))


def burr(b: float) -> Envelope:
    """Its RMS, which needs b > 2, is lambda / sqrt(b - 2)."""
    return lambda random, count: np.sqrt(((np.arange(count) + 0.5) / count) ** (-1 / (b - 1)) - 1)


def echo_rms(probe: Probe, tissue: Tissue, depth_mm: float) -> float:
    """The envelope's true RMS, without the time gain."""
    level = _pulses(probe, tissue, np.array([depth_mm]))[1][0]
    return float(np.sqrt(2) * probe.counts * level * 10 ** (tissue.echogenicity_db / 20))


def simulate_rf(probe: Probe, tissue: Tissue, shape: tuple[int, int, int], random: np.random.Generator) -> np.ndarray:
    """int16 (frame, line, sample) as a scanner records it, with gain, noise and an offset. Frames are independent."""
    frames, lines, samples = shape
    depth = probe.depths_mm(samples)
    pulses, level = _pulses(probe, tissue, depth)
    gain = (probe.counts * 10 ** (probe.gain_db(depth) / 20)).astype(np.float32)
    scale = (np.sqrt(2) * level * 10 ** (tissue.echogenicity_db / 20)).astype(np.float32) * gain
    quantiles = None
    if tissue.envelope:
        each = min(8, 1 + frames * lines * samples // QUANTILES)  # A small scan could not show a finer table.
        draws = np.sort(tissue.envelope(random, each * QUANTILES))
        quantiles = (draws[each // 2 :: each] / np.sqrt(np.mean(draws**2))).astype(np.float32)
    beam = ndimage.gaussian_filter1d(np.eye(lines + 32), probe.beam_mm / 2.355 / probe.line_spacing_mm)[16:-16]
    beam = (beam / np.linalg.norm(beam, axis=1, keepdims=True)).astype(np.float32)

    rf = np.empty(shape, np.int16)
    for frame in range(frames):
        scatterers = beam @ random.standard_normal((lines + 32, samples + PULSE_SAMPLES), np.float32)
        blocks = [scatterers[:, start : start + len(pulse)] @ pulse for start, pulse in pulses.items()]
        speckle = np.hstack(blocks).view(np.complex64)
        echo = speckle.real
        if quantiles is not None:  # Keep the phase, and give the envelope the wanted distribution.
            amplitude = np.abs(speckle) + 1e-20
            rank = (-np.expm1(-(amplitude**2)) * (QUANTILES - 0.5)).astype(np.int32)
            echo = echo / amplitude * quantiles[rank]
        noise = random.standard_normal(echo.shape, np.float32) * (gain * 10 ** (probe.noise_db / 20))
        rf[frame] = np.rint(echo * scale + noise + probe.dc_offset).clip(-32768, 32767)
    return rf


def _pulses(probe: Probe, tissue: Tissue, depth_mm: np.ndarray) -> tuple[dict[int, np.ndarray], np.ndarray]:
    """Banded matrices that turn scatterers into analytic speckle of unit power, and each depth's true RMS."""
    frequency = np.fft.fftfreq(PULSE_SAMPLES, 1 / probe.sampling_mhz).clip(0)
    pulse = np.exp(-0.5 * ((frequency - probe.centre_mhz) / probe.spectral_sd_mhz) ** 2) * (frequency > 0)
    backscatter = (frequency / probe.centre_mhz + (frequency == 0)) ** (tissue.backscatter_exponent / 2)
    spectrum = pulse * backscatter * 10 ** (-2 * tissue.loss_db_mhz(depth_mm)[:, None] * frequency / 20)
    taps = np.fft.fftshift(np.fft.ifft(spectrum), axes=1)[:, ::-1]
    taps /= np.linalg.norm(taps, axis=1, keepdims=True)
    matrices = {}
    for start in range(0, len(depth_mm), BLOCK_SAMPLES):
        block = taps[start : start + BLOCK_SAMPLES]
        matrix = np.zeros((len(block) + PULSE_SAMPLES, len(block)), np.complex64)
        outputs = np.arange(len(block))[:, None]
        matrix[outputs + np.arange(PULSE_SAMPLES), outputs] = block
        matrices[start] = matrix.view(np.float32)
    return matrices, np.linalg.norm(spectrum, axis=1) / np.linalg.norm(pulse)
