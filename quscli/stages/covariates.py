"""The columns of the patient table that enter the models."""

import pandas as pd

from quscli.core.errors import InputError
from quscli.stages.clinical import clinical_values
from quscli.stages.run import Run
from quscli.stages.variables import refuse_identifying
from quscli.validation.grades import words

# Fixed, so that new patients are coded as the model's own were, even where all of them are men.
CODINGS = (
    dict.fromkeys(("f", "female", "w", "woman"), 0.0) | dict.fromkeys(("m", "male", "man"), 1.0),
    dict.fromkeys(("no", "n", "false", "absent", "negative", "neg"), 0.0)
    | dict.fromkeys(("yes", "y", "true", "present", "positive", "pos"), 1.0),
)


def values(run: Run, name: str) -> pd.Series:
    """For each of `cohort.rows`."""
    refuse_identifying("features.covariates", name)
    if written_as(run, name) != "words":
        return clinical_values(run, name)
    said = words(table := run.cohort.table("features.covariates"), name)
    for coding in CODINGS:
        if said.dropna().isin(coding).all():
            return run.cohort.aligned(said.map(coding).astype(float))
    raise InputError(
        f"{table.path}, column {name}: a covariate holds numbers, or only M and F, or only yes and no. This one has "
        f"{said.nunique()} different texts. Correct them, or give each category a column of 0 and 1."
    )


def written_as(run: Run, name: str) -> str | None:
    """`words` or `numbers`; None for a derived score or an empty column."""
    table = run.cohort.patients
    if table is None or name not in table or (cells := table.present(name)).empty:
        return None
    return "words" if cells.str.match(r"[^\W\d]").all() else "numbers"
