"""The order of visits in time, from their names."""

import re

import pandas as pd


def visit_places(visits: pd.Series) -> pd.Series:
    """Where each visit lies on the time axis: at its number, or else in natural order with the baseline first."""
    names = visits.drop_duplicates()
    if (numbers := pd.to_numeric(names, errors="coerce")).notna().all() and numbers.is_unique:
        return pd.Series(numbers.to_numpy(float), names).sort_values()

    def order(name: str) -> tuple:
        parts = re.split(r"(\d+)", name.lower())
        return not re.match("pre|base|before|screen", parts[0]), [int(p) if p.isdecimal() else p for p in parts]

    return pd.Series(range(len(names)), sorted(names, key=order), float)
