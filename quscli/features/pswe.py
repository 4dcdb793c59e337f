"""Point shear-wave elastography: one speed from a patient's readings, and whether it can be relied on."""

import pandas as pd

PLAUSIBLE_M_S = (0.3, 10.0)
LARGEST_MEDIAN_M_S = 3.8  # Of a cohort. Readings in kPa lie above it: 3.8 kPa is a soft, healthy liver.


def summarise(readings: pd.DataFrame, wanted: int, largest_spread: float) -> pd.DataFrame:
    """For each row of `readings` (m/s, NaN where one failed), the median of the first `wanted` valid ones."""
    used = readings.where(readings.notna().cumsum(axis=1) <= wanted)
    lower, median, upper = (used.quantile(fraction, axis=1) for fraction in (0.25, 0.5, 0.75))
    valid, spread = used.count(axis=1), ((upper - lower) / median).round(12)
    reliable = (valid == wanted) & (spread < largest_spread)
    return pd.DataFrame({"readings": valid, "median_m_s": median, "iqr_over_median": spread, "reliable": reliable})
