"""The commented files that start a new study, written from the settings' own descriptions."""

import json
from collections.abc import Iterator
from pathlib import Path

from quscli.config.load import read_preset
from quscli.config.study import STAGES, Study
from quscli.core.errors import InputError
from quscli.core.settings import Settings

INGEST = """\
scans: scans.csv        # Remove this line to work on the patient table alone.
patients: patients.csv
# What the scan files do not say. Nothing here is ever guessed: fill in what applies.
acquisition:
  sampling_mhz:
  centre_mhz:           # The transmit frequency, which nonlinearity maps need.
  start_depth_mm:
  line_spacing_mm:      # For a convex probe, give radius_mm and angle_step_deg instead.
  pulse_length_mm:
  variable:             # The array's name in a MAT, HDF5 or npz file.
  axes:                 # Such as [sample, line, frame].
  tgc:                  # [depth in mm, gain in dB] points, such as [[0, 0], [80, 24]], or none.
# roi: {depth_mm: [40, 70], lines: [16, 112]}    # For scans that have no ROI file.
# phantom: {file: phantom.mat, attenuation_db_cm_mhz: 0.5}
exclude: []             # Patients left out on purpose.
"""


def start_study(folder: Path, preset: str) -> None:
    study = Study.model_validate({**read_preset(preset), "preset": preset})
    files = {
        "study.yaml": f"preset: {preset}\noutput: results\nseed: 0\n\n"
        "# Each stage's settings: the name of its file, or the settings themselves.\n"
        + "".join(f"{stage}: {stage}.yaml\n" for stage in STAGES),
        "scans.csv": f"patient,file,{'file_high,' * ('nonlinearity' in study.estimators)}roi\n",
        "patients.csv": "patient,steatosis,inflammation,fibrosis\n",
    }
    for stage in STAGES:
        body = INGEST if stage == "ingest" else "\n".join(_commented(getattr(study, stage))) + "\n"
        files[f"{stage}.yaml"] = f"study: study.yaml\n\n{body}"
    if taken := [name for name in files if (folder / name).exists()]:
        raise InputError(f"{folder} already holds {', '.join(taken)}. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")


def _commented(settings: Settings, indent: str = "") -> Iterator[str]:
    plain = settings.model_dump(mode="json")
    for name, field in type(settings).model_fields.items():
        yield f"{indent}# {' '.join((field.description or name).split())}"
        if isinstance(value := getattr(settings, name), Settings):
            yield f"{indent}{name}:"
            yield from _commented(value, indent + "  ")
        else:
            yield f"{indent}{name}:" + ("" if value is None else f" {json.dumps(plain[name])}")
