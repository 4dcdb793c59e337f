"""The study's label columns as groups, for the tables and figures that describe the cohort."""

import pandas as pd

from quscli.core.errors import InputError
from quscli.stages.run import Run
from quscli.validation.targets import SPLIT, grades


def groups(run: Run) -> pd.DataFrame:
    """Each target column as a categorical for each of `cohort.rows`. Grades are ordered, and other labels not."""
    found = {}
    for target in run.study.select.targets:
        table, column = run.cohort.table("select.targets"), split[1] if (split := SPLIT.fullmatch(target)) else target
        try:
            labels, ordered = grades(table, column).astype("Int64"), True
        except InputError:
            labels, ordered = table.present(column), False
        found[column] = pd.Categorical(run.cohort.aligned(labels), ordered=ordered)
    return pd.DataFrame(found, run.cohort.rows.index)
