"""The report's charts."""

import math

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from quscli.stats.roc import roc_curve

COLUMNS = 4


def roc_curves(predictions: pd.DataFrame) -> Figure:
    """For each task, each model's ROC curve averaged over the folds."""
    tasks = predictions.groupby("task", sort=False)
    columns, rows = min(COLUMNS, len(tasks)), math.ceil(len(tasks) / COLUMNS)
    figure = Figure(figsize=(2.9 * columns, 3 * rows), layout="constrained")
    false_rate = np.linspace(0, 1, 101)
    for number, (task, own) in enumerate(tasks, 1):
        axes = figure.add_subplot(rows, columns, number, aspect=1, xlabel="1 - specificity", ylabel="Sensitivity")
        axes.set_title(str(task), parse_math=False)
        axes.plot([0, 1], [0, 1], color="0.8", linewidth=1)
        for model, scored in own.groupby("model", sort=False):
            curves = (
                roc_curve(f.positive.to_numpy(), f.score.to_numpy()) for _, f in scored.groupby(["repeat", "fold"])
            )
            mean = np.mean([np.interp(false_rate, 1 - specificity, found) for found, specificity, _ in curves], axis=0)
            style = "--" if str(model).startswith("baseline:") else "-"
            axes.plot([0, *false_rate], [0, *mean], style, label=str(model).replace("$", r"\$"))
        axes.legend(loc="lower right", fontsize=8, frameon=False)
    return figure
