"""The original H-scan display (Parker 2016): two Gaussian-weighted Hermite filters, below and above the pulse."""

import numpy as np
import scipy

from quscli.dsp.envelope import envelope

RED_ORDER, BLUE_ORDER = 2, 8


def hermite_filter(order: int, centre_mhz: float, sampling_mhz: float) -> np.ndarray:
    """Of unit energy, on the time scale at which the fourth order peaks at `centre_mhz`."""
    tau_samples = np.sqrt(2) / (np.pi * centre_mhz) * sampling_mhz
    reach = int(np.ceil(5 * tau_samples))
    time = np.arange(-reach, reach + 1) / tau_samples
    taps = np.polynomial.hermite.Hermite.basis(order)(time) * np.exp(-(time**2))
    return taps / np.linalg.norm(taps)


def hermite_channels(rf: np.ndarray, centre_mhz: float, sampling_mhz: float) -> np.ndarray:
    """(line, sample, 3) envelopes: red for larger scatterers, green of the plain RF, and blue for smaller ones."""

    def filtered(order: int) -> np.ndarray:
        return scipy.ndimage.convolve1d(rf, hermite_filter(order, centre_mhz, sampling_mhz), mode="constant")

    return np.stack([envelope(channel) for channel in (filtered(RED_ORDER), rf, filtered(BLUE_ORDER))], axis=-1)


def pulse_response(centre_mhz: float, spectral_sd_mhz: float, sampling_mhz: float) -> np.ndarray:
    """Each channel's gain for a Gaussian pulse. Divided by it, echoes that are like the pulse look grey."""
    time = np.arange(-256, 257) / sampling_mhz
    pulse = np.exp(-0.5 * (2 * np.pi * spectral_sd_mhz * time) ** 2) * np.cos(2 * np.pi * centre_mhz * time)
    return np.linalg.norm(hermite_channels(pulse, centre_mhz, sampling_mhz), axis=0)
