"""The columns of the patient table that may be described in outputs.

A hospital's table often holds names, birth dates and record numbers. So a column is never described merely
because it is there: it must be one that the study uses or names, or one of the usual clinical ones.
"""

import logging
import re

import pandas as pd

from quscli.core.errors import InputError
from quscli.readers.tables import Table
from quscli.stages.clinical import clinical_values, is_derived
from quscli.stages.run import Run
from quscli.validation.targets import label_column

log = logging.getLogger(__name__)

USUAL = (
    *("age", "sex", "gender", "bmi", "diabetes", "hypertension", "etiology", "aetiology"),
    *("ast", "alt", "ggt", "alp", "bilirubin", "albumin", "inr", "platelets", "cholesterol"),
)
IDENTIFYING = re.compile(
    r"birth|surname|forename|(first|last|full|given|family|patient)_?name|address|phone|e-?mail|postcode|accession"
    r"|(?<![a-z])(name|initials|dob|born|date|id|mrn|ssn|nhs|zip)(?![a-z])|patient[\s_-]*($|id|n[or]|num|code|#)"
)
OF_A_PLACE = re.compile(r"(site|cent(re|er)|hospital|clinic|cohort|group|scanner|probe|device)[\s_-]*(id|name)")
MOST_LEVELS = 12
LEAST_YEAR = 1800
MOST_CODES = 5  # A column of so few whole numbers holds categories.


def refuse_identifying(setting: str, column: str) -> None:
    """For each setting that puts a column's values into the outputs."""
    if _identifies(column):
        raise InputError(f"{setting}: '{column}' could identify a patient. Remove it or, if it cannot, rename it.")


def _identifies(column: str) -> bool:
    return bool(IDENTIFYING.search(column)) and not OF_A_PLACE.fullmatch(column)


def characteristics(run: Run, named_only: bool = False) -> pd.DataFrame:
    """For each of `cohort.rows`, Table 1's columns other than the labels: floats or categoricals."""
    study, table = run.study, run.cohort.table("Table 1")
    named = study.evaluate.cohort.characteristics
    for name in named:
        refuse_identifying("evaluate.cohort.characteristics", name)
    usual = [study.features.clinical.column(name) for name in USUAL]
    evaluate = study.evaluate
    used = [*study.features.covariates, *evaluate.baselines, *map(label_column, evaluate.subgroups)]
    used += [evaluate.site] if evaluate.site else []
    derived = [name for name in used if is_derived(table, name)]
    found = {}
    for name in dict.fromkeys(named if named_only else [*usual, *named, *used]):
        if name in named:
            found[name] = _variable(run, table, name)
        elif name in derived or (name in table and not _identifies(name)):
            try:
                found[name] = _variable(run, table, name)
            except InputError:  # Its message quotes cells, which must not reach the log.
                log.warning("Table 1 leaves out %s. To see why, name it in evaluate.cohort.characteristics.", name)
    return pd.DataFrame({name: values for name, values in found.items() if values.count()}, run.cohort.rows.index)


def laboratory(run: Run, described: pd.DataFrame) -> pd.DataFrame:
    """The values with which features are correlated."""
    if (named := run.study.evaluate.cohort.laboratory) is not None:
        for name in named:
            refuse_identifying("evaluate.cohort.laboratory", name)
        return pd.DataFrame({name: clinical_values(run, name) for name in named}, run.cohort.rows.index)
    return described.filter([run.study.features.clinical.column(name) for name in ("ast", "alt")]).select_dtypes(float)


def _variable(run: Run, table: Table, name: str) -> pd.Series:
    try:
        numbers = clinical_values(run, name)
    except InputError:
        if name not in table or table.present(name).str.fullmatch(r"[<>=\s\d.,+-]+").mean() > 0.5:
            raise  # Numbers with a slip among them are no categories.
        return _categories(run, table, name)
    if name == run.study.features.clinical.column("age") and numbers.max() > LEAST_YEAR:
        raise InputError(f"{table.path}, column {name}: these look like dates of birth. Give ages in years.")
    if numbers.nunique() <= MOST_CODES and numbers.count() > 2 * numbers.nunique() and not (numbers % 1).any():
        return numbers.astype("Int64").astype("category")
    return numbers


def _categories(run: Run, table: Table, name: str) -> pd.Series:
    cells = table.present(name)
    cells = cells.groupby(cells.str.lower()).transform("min")  # One spelling for `F` and `f`.
    values = run.cohort.aligned(cells)
    if values.nunique() > min(MOST_LEVELS, max(2, run.cohort.rows.patient[values.notna()].nunique() / 2)):
        raise InputError(
            f"{table.path}, column {name}: so many different texts ({values.nunique()}) could identify patients. "
            "Group them into a few categories, or leave the column out."
        )
    return values.astype("category")
