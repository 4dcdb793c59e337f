"""Each feature alone on all development patients, as a statistics package describes it."""

from collections.abc import Iterator

import numpy as np

from quscli.stats.delong import Area, Design
from quscli.stats.intervals import p_value, wald
from quscli.stats.roc import youden_cutoff


def single_features(
    positive: np.ndarray, patients: np.ndarray, columns: dict[str, np.ndarray], baselines: tuple[str, ...]
) -> Iterator[dict]:
    """A higher value means positive. The cut-off is chosen on these same patients, which flatters its figures."""
    design = Design.single(patients)

    def area(values: np.ndarray, rows: np.ndarray) -> Area:
        return Area.of(positive[rows], values[rows], design.rows(rows))

    for name, values in columns.items():
        known = ~np.isnan(values)
        found = {"feature": name, "n": len(np.unique(patients[known]))}
        if not np.isnan((own := area(values, known)).value):
            cutoff = youden_cutoff(positive[known], values[known])
            found |= dict(zip(("auc", "auc_low", "auc_high"), (own.value, *wald(own.value, own.variance)), strict=True))
            found |= {
                "cutoff": cutoff,
                "sensitivity": np.mean(values[known & positive] > cutoff),
                "specificity": np.mean(values[known & ~positive] <= cutoff),
            }
            for other in (baseline for baseline in baselines if baseline != name):
                both = known & ~np.isnan(columns[other])
                difference = area(values, both) - area(columns[other], both)
                found[f"p_vs_{other}"] = p_value(difference.value, difference.variance)
        yield found
