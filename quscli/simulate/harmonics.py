"""RF with a second harmonic: a plane wave that hands energy from its fundamental to its harmonic as it travels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import integrate, ndimage, signal

SOUND_SPEED_M_S, DENSITY_KG_M3 = 1540.0, 1050.0
NEPERS_PER_DB = np.log(10) / 20
LOW_VOLTS, HIGH_VOLTS = 39.0, 69.0


@dataclass(frozen=True)
class HarmonicProbe:
    centre_mhz: float = 5.0
    cycles: int = 5
    sampling_mhz: float = 30.0
    line_spacing_mm: float = 0.3
    beam_mm: float = 0.6
    pascals_per_volt: float = 0.5e6 / HIGH_VOLTS
    counts_per_volt: float = 40.0
    """The RMS of an echo from the probe's face."""
    noise_counts: float = 1.0

    def acquisition(self) -> dict[str, Any]:
        """As a study file states it."""
        stated = ("sampling_mhz", "centre_mhz", "line_spacing_mm")
        return {key: getattr(self, key) for key in stated} | {"start_depth_mm": 0, "tgc": "none"}


@dataclass(frozen=True)
class Liver:
    beta: float
    """The nonlinearity coefficient, 1 + B/(2A)."""
    attenuation: float = 0.0
    """One way, in dB/cm/MHz."""
    echogenicity_db: float = 0.0
    anatomy: int = 0
    """The seed of the scatterers."""


def echo_levels(probe: HarmonicProbe, liver: Liver, volts: float, depth_m: np.ndarray) -> np.ndarray:
    """(band, depth): the fundamental and harmonic that return from each depth, as fractions of what was sent."""
    hertz = probe.centre_mhz * 1e6
    coupling = np.pi * hertz * liver.beta / (DENSITY_KG_M3 * SOUND_SPEED_M_S**3) * probe.pascals_per_volt * volts
    loss = 100 * NEPERS_PER_DB * liver.attenuation * probe.centre_mhz * np.array([1, 2])

    def slope(pressure: np.ndarray, _: float) -> np.ndarray:
        return coupling * pressure[0] * np.array([-pressure[1], pressure[0]]) - loss * pressure

    return integrate.odeint(slope, [1.0, 0.0], depth_m).T * np.exp(-np.outer(loss, depth_m))


def simulate_harmonics(
    probe: HarmonicProbe, liver: Liver, volts: float, shape: tuple[int, int, int], random: np.random.Generator
) -> np.ndarray:
    """int16 (frame, line, sample). Only the noise comes from `random`, so two voltages see the same scatterers."""
    frames, lines, samples = shape
    period = probe.sampling_mhz / probe.centre_mhz
    time = np.arange(-(half := int(probe.cycles * period / 2)), half + 1) / period
    window = np.cos(np.pi * time / probe.cycles) ** 2
    pulses = np.array([window * np.cos(2 * np.pi * time), window**2 * np.cos(4 * np.pi * time)])
    pulses *= probe.counts_per_volt * volts * 10 ** (liver.echogenicity_db / 20) / np.linalg.norm(pulses[0])
    levels = echo_levels(probe, liver, volts, np.arange(samples) * SOUND_SPEED_M_S / (2e6 * probe.sampling_mhz))

    # Half of the scattered power is the same in every frame, which makes a subject's frames recognisable.
    fields = np.random.default_rng(liver.anatomy).standard_normal((frames + 1, lines, samples), np.float32)
    scatterers = ndimage.gaussian_filter1d(fields[1:] + fields[0], probe.beam_mm / 2.355 / probe.line_spacing_mm, 1)
    scatterers /= scatterers.std()
    rf = probe.noise_counts * random.standard_normal(shape, np.float32)
    for level, pulse in zip(levels.astype(np.float32), pulses.astype(np.float32), strict=True):
        rf += signal.fftconvolve(scatterers * level, pulse[None, None], "same", axes=2)
    return np.rint(rf).clip(-32768, 32767).astype(np.int16)
