"""The two networks' simulated studies: their time and AUC, and their AUC once labels are shuffled among subjects."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import show
from tests.support import quscli, write_study

SHUFFLES = 5
# The shuffles leave out the other tasks and patch sizes.
SHUFFLED = {
    "mstnet": {"train": {"dganet": {"compare_px": []}}},
    "nonlinearity-cnn": {"select": {"targets": ["fibrosis>=2"]}},
}


def areas(study, command):
    done = quscli(command, study, "--jobs", 1)
    assert done.exit_code == 0, done.output
    summary = pd.read_csv(study.parent / "results/evaluate/summary.csv").query("subset == 'all'")
    return summary.dropna(subset="sensitivity").set_index(["task", "model"]).auc


def main():
    for preset, lighter in SHUFFLED.items():
        with tempfile.TemporaryDirectory() as folder:
            study, patients = Path(folder) / "study.yaml", Path(folder) / "patients.csv"
            quscli("simulate", folder, "--preset", preset, "--jobs", 1)
            start = time.process_time()
            found = areas(study, "run")
            show(f"{preset}: CPU seconds of the whole study", time.process_time() - start, "goal: 300 s on two cores")
            for (task, model), area in found[found.index.get_level_values("task").str.startswith("fibrosis")].items():
                show(f"{preset}: AUC of {model}, {task}", area, "" if ":" in model else "goal: 0.85")
            write_study(study, **lighter)
            table, shuffled = pd.read_csv(patients), []
            for seed in range(SHUFFLES):
                labels = np.random.default_rng(seed).permutation(table.fibrosis)
                table.assign(fibrosis=labels).to_csv(patients, index=False)
                shuffled.append(areas(study, "evaluate"))
            for (task, model), area in pd.concat(shuffled, axis=1).mean(axis=1).items():
                if ":" not in model:
                    show(f"{preset}: {SHUFFLES} shuffles, mean AUC of {model}, {task}", area, "goal: 0.50 +/- 0.10")
