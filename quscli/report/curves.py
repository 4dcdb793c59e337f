"""Curves of each task's held-out predictions."""

import numpy as np
from matplotlib.figure import Figure

from quscli.report.chart import FAINT, Chart, panels
from quscli.report.results import Results
from quscli.stats.roc import roc_curve


def _roc(results: Results) -> Figure | None:
    predictions = results.table("evaluate/predictions.csv")
    if predictions.empty:
        return None
    tasks = dict(list(predictions.groupby("task", sort=False)))
    figure, every = panels(list(tasks))
    false_rate = np.linspace(0, 1, 101)
    for axes, own in zip(every, tasks.values(), strict=True):
        axes.set(xlabel="1 - specificity", ylabel="Sensitivity")
        axes.plot([0, 1], [0, 1], color=FAINT, linewidth=1)
        for model, scored in own.groupby("model", sort=False):
            curves = (
                roc_curve(f.positive.to_numpy(), f.score.to_numpy()) for _, f in scored.groupby(["repeat", "fold"])
            )
            mean = np.mean([np.interp(false_rate, 1 - specificity, found) for found, specificity, _ in curves], axis=0)
            axes.plot([0, *false_rate], [0, *mean], "--" if model.startswith("baseline:") else "-", label=model)
        axes.legend(loc="lower right")
    return figure


ROC = Chart(
    "ROC curves",
    "Held-out patients, averaged over folds. A useful model lies above its baselines (dashed).",
    _roc,
    "performance",
)
