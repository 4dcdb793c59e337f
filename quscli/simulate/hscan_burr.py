"""Simulated rats in the four groups of Baek 2020, scanned as their disease grows over eight weeks.

Only the last visit has a label, as only it has histology. The groups differ in the paper's directions, but
the sizes of the effects are invented, so an accuracy on this cohort says nothing about real livers.
"""

from functools import partial

import numpy as np
import pandas as pd

from quscli.simulate.design import Design, graded
from quscli.simulate.rf import Probe, Tissue, burr, echo_rms, simulate_rf

RATS, WEEKS = 35, 8
# Rats, then at the last visit: backscatter exponent, attenuation, echogenicity in dB, and Burr b.
GROUPS = {
    "normal": (9, (1.4, 0.43, 0.0, 3.1)),
    "inflammation": (9, (2.2, 0.38, 1.8, 3.4)),
    "fibrosis_low_fat": (11, (2.8, 0.30, 5.5, 4.5)),
    "fibrosis_high_fat": (6, (0.9, 0.55, 8.0, 5.4)),
}
BETWEEN_RATS, BETWEEN_VISITS = np.array([0.4, 0.05, 1.2, 0.2]), np.array([0.15, 0.02, 0.5, 0.1])
LEAST = np.array([0, 0.1, -10, 2.3])
PROBE = Probe(14.5, 0.471, 80, line_spacing_mm=0.09, beam_mm=0.25, tgc_db_cm=12, counts=400)
# The weeks of the visits; frames, lines and samples; then the ROI.
SIZES = {
    "tiny": ((0, 8), (4, 64, 1024), {"depth_mm": [2, 9], "lines": [2, 62]}),
    "small": ((0, 4, 8), (10, 96, 1280), {"depth_mm": [3, 11], "lines": [4, 92]}),
    "clinical": ((0, 2, 4, 6, 8), (30, 256, 1792), {"depth_mm": [4, 13], "lines": [58, 198]}),
}


def design(patients: int | None, size: str, random: np.random.Generator) -> Design:
    count, (weeks, shape, roi) = patients or RATS, SIZES[size]
    groups = np.array(list(GROUPS))[graded(tuple(rats for rats, _ in GROUPS.values()), random.random(count))]
    healthy, rows, recordings = np.array(GROUPS["normal"][1]), [], {}
    for number, group in enumerate(groups, 1):
        own = healthy + random.normal(0, BETWEEN_RATS)
        for week in weeks:
            values = own + (GROUPS[group][1] - healthy) * week / WEEKS + random.normal(0, BETWEEN_VISITS)
            exponent, attenuation, echogenicity, b = values.clip(LEAST).round(3)
            tissue = Tissue(attenuation, burr(b), backscatter_exponent=exponent, echogenicity_db=echogenicity)
            recordings[file := f"scans/r{number:02}_week{week}.mat"] = partial(simulate_rf, PROBE, tissue, shape)
            rows.append(
                {
                    "patient": f"r{number:02}",
                    "visit": week,
                    "file": file,
                    "group": group if week == WEEKS else "",
                    "backscatter_exponent": exponent,
                    "hscan_attenuation": attenuation,
                    "burr_b": b,
                    "burr_lambda": round(echo_rms(PROBE, tissue, sum(roi["depth_mm"]) / 2) * np.sqrt(b - 2), 1),
                }
            )
    table = pd.DataFrame(rows)
    study = {
        "ingest": {"acquisition": PROBE.acquisition(), "roi": roi},
        "envelope": {"search_mm": 0},
        "select": {"targets": ["group"]},
    }
    tables = {
        "scans.csv": table[["patient", "visit", "file"]],
        "patients.csv": table[["patient", "visit", "group"]],
        "truth.csv": table.drop(columns=["file", "group"]),
    }
    return Design(study, tables, dict(recordings))
