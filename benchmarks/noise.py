"""The reported AUC on cohorts of pure noise, which must be one half."""

import numpy as np

from benchmarks.measure import show
from quscli.models.forest import ForestSettings
from quscli.selection.combinations import Combinations
from quscli.stats.roc import auc
from quscli.validation.nested import cross_validate
from quscli.validation.procedure import Procedure, Selecting
from tests.support import cohort

COHORTS = 100


def main():
    # All 561 combinations, with fewer trees and one repeat: these add variance, but no bias.
    procedure = Procedure(Selecting("combinations", Combinations(trees=200)), {"forest": ForestSettings(trees=200)})
    for positives in (35, 8):
        areas = []
        for seed in range(COHORTS):
            data = cohort(positives, 82 - positives, 11, seed=seed)
            folds = cross_validate(procedure, data, data.columns(()), 5, seed).groupby("fold")
            areas.append(np.mean([auc(f.row.to_numpy() < positives, f.score.to_numpy()) for _, f in folds]))
        show(
            f"mean AUC of {COHORTS} cohorts, classes {positives}/{82 - positives}",
            np.mean(areas),
            "goal: 0.50 +/- 0.04",
        )
