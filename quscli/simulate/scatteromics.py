"""A simulated cohort with the stage proportions and the trends of Chuang 2026, on a convex probe.

Fibrosis clusters the scatterers, which lowers alpha. Fat does the opposite, raises k and attenuates. The
sizes of these effects are invented, so an AUC on this cohort says nothing about real patients.
"""

from functools import partial

import numpy as np
import pandas as pd

from quscli.simulate.design import Design, graded
from quscli.simulate.rf import Probe, Tissue, homodyned_k, simulate_rf

PATIENTS, TEST_SHARE = 252, 127 / 252
FIBROSIS, STEATOSIS = (148, 28, 23, 12, 41), (1, 1, 1, 1)
RADIUS_MM = 60
PROBE = Probe(centre_mhz=3.5, bandwidth=0.3, sampling_mhz=12, line_spacing_mm=0.25)
# Scans of a patient; frames, lines and samples of each; then the ROI.
SIZES = {
    "tiny": (1, (1, 96, 704), {"depth_mm": [15, 42], "lines": [2, 94]}),
    "small": (3, (1, 128, 896), {"depth_mm": [20, 52], "lines": [4, 124]}),
    "clinical": (3, (1, 256, 1280), {"depth_mm": [25, 65], "lines": [48, 208]}),
}


def design(patients: int | None, size: str, random: np.random.Generator) -> Design:
    count, (scans, shape, roi) = patients or PATIENTS, SIZES[size]

    def spread(sd: float) -> np.ndarray:
        return random.normal(0, sd, count)

    names = [f"p{number:03}" for number in range(1, count + 1)]
    fibrosis, fat, hepatitis = graded(FIBROSIS, spread(1)), graded(STEATOSIS, spread(1)), spread(0.5)
    truth = pd.DataFrame(
        {
            "patient": names,
            "alpha": (1 + np.exp(1.7 - 0.7 * np.sqrt(fibrosis) + 0.15 * fat + spread(0.45))).round(2),
            "k": (0.4 + 0.12 * fat + spread(0.1)).clip(0).round(2),
            "acs_local": (0.45 + 0.15 * fat + spread(0.07)).clip(0.25).round(3),
        }
    )
    kappa = truth.k**2 / 2
    truth["nakagami_m"] = ((1 + kappa) ** 2 / (1 + 2 * kappa + 2 / truth.alpha)).round(3)
    # Dealt in order of stage, so that both groups hold every stage.
    dealt = np.floor((fibrosis.argsort(kind="stable").argsort() + np.array([[0], [1]])) * TEST_SHARE)
    clinical = {
        "fibrosis": fibrosis,
        "steatosis": fat,
        "ast": np.exp(3.5 + 0.06 * fibrosis + hepatitis + spread(0.2)).round(),
        "alt": np.exp(3.6 + 0.1 * fat + hepatitis + spread(0.25)).round(),
        "set": np.where(dealt[1] > dealt[0], "test", "development"),
    }

    rows, recordings = [], {}
    for patient in truth.itertuples():
        tissue = Tissue(patient.acs_local, homodyned_k(patient.alpha, patient.k))
        for scan in range(1, scans + 1):
            rows.append((patient.patient, scan, file := f"scans/{patient.patient}_{scan}.mat"))
            recordings[file] = partial(simulate_rf, PROBE, tissue, shape)
    acquisition = PROBE.acquisition() | {"radius_mm": RADIUS_MM}
    angle = np.degrees(acquisition.pop("line_spacing_mm") / (RADIUS_MM + np.mean(roi["depth_mm"])))
    study = {
        "ingest": {"acquisition": acquisition | {"angle_step_deg": round(float(angle), 4)}, "roi": roi},
        "select": {"targets": ["fibrosis>=1", "fibrosis>=2"]},
        "evaluate": {"holdout": "set"},
    }
    tables = {
        "scans.csv": pd.DataFrame(rows, columns=["patient", "scan", "file"]),
        "patients.csv": pd.DataFrame({"patient": names, **clinical}),
        "truth.csv": truth,
    }
    return Design(study, tables, dict(recordings))
