"""A simulated study with the stages and the acquisition of Song 2022: each rabbit is scanned at two voltages.

Fibrosis raises the nonlinearity coefficient and nothing else. Brightness, attenuation and scatterers are each
rabbit's own. The size of the effect is invented, so an AUC on this cohort says nothing about real livers.
"""

from functools import partial

import numpy as np
import pandas as pd

from quscli.simulate.design import Design, graded
from quscli.simulate.harmonics import HIGH_VOLTS, LOW_VOLTS, HarmonicProbe, Liver, simulate_harmonics

FIBROSIS = (10, 12, 13, 13, 12)
# Frames, lines and samples; then the ROI of 2 x 2 cm.
SIZES = {
    "tiny": ((2, 68, 1024), {"depth_mm": [4, 24.2], "lines": [0, 68]}),
    "small": ((10, 68, 1216), {"depth_mm": [9, 29.2], "lines": [0, 68]}),
    "clinical": ((10, 110, 1560), {"depth_mm": [10, 30.2], "lines": [21, 89]}),
}


def design(patients: int | None, size: str, random: np.random.Generator) -> Design:
    count, (shape, roi), probe = patients or sum(FIBROSIS), SIZES[size], HarmonicProbe()
    names, fibrosis = [f"r{number:03}" for number in range(1, count + 1)], graded(FIBROSIS, random.random(count))
    truth = pd.DataFrame(
        {
            "patient": names,
            "beta": (4.0 + 0.55 * fibrosis + random.normal(0, 0.35, count)).round(2),
            "attenuation": random.normal(0.5, 0.025, count).round(3),
            "echogenicity_db": random.uniform(-3, 3, count).round(1),
        }
    )
    recordings = {}
    for row in truth.itertuples():
        liver = Liver(row.beta, row.attenuation, row.echogenicity_db, int(random.integers(2**63)))
        for level, volts in (("low", LOW_VOLTS), ("high", HIGH_VOLTS)):
            recordings[f"scans/{row.patient}_{level}.mat"] = partial(simulate_harmonics, probe, liver, volts, shape)
    study = {
        "ingest": {"acquisition": probe.acquisition(), "roi": roi},
        # Lighter than the preset, to finish in minutes on a laptop.
        "features": {"images": {"side_px": 32}},
        "select": {"targets": ["fibrosis>=2", "fibrosis>=3", "fibrosis>=4", "stage=0/1/2/3/4"]},
        "train": {"cnn": {"trials": 1, "inner_folds": 5}, "cnn_svm": {"trials": 8}, "cnn_forest": {"trials": 8}},
        "evaluate": {"folds": 5, "baselines": ["nonlinearity_q2_median"]},
    }
    files = list(recordings)
    tables = {
        "scans.csv": pd.DataFrame({"patient": names, "file": files[::2], "file_high": files[1::2]}),
        "patients.csv": pd.DataFrame({"patient": names, "fibrosis": fibrosis, "stage": fibrosis}),
        "truth.csv": truth,
    }
    return Design(study, tables, dict(recordings))
