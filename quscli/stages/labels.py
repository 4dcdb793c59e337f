"""The study's label columns as groups, for the tables and figures that describe the cohort."""

import pandas as pd

from quscli.stages.run import Run
from quscli.validation.targets import NORMAL, grades, is_graded, label_column, words


def groups(run: Run) -> pd.DataFrame:
    """Each target column as a categorical for each of `cohort.rows`. Grades are ordered, and other labels not."""
    found = {}
    for column in dict.fromkeys(map(label_column, run.study.select.targets)):
        if is_graded(table := run.cohort.table("select.targets"), column):
            found[column] = pd.Categorical(run.cohort.aligned(grades(table, column).astype("Int64")), ordered=True)
        else:
            labels = run.cohort.aligned(words(table, column))
            normal_first = sorted(labels.dropna().unique(), key=lambda name: (name not in NORMAL, name))
            found[column] = pd.Categorical(labels, normal_first)
    return pd.DataFrame(found, run.cohort.rows.index)
