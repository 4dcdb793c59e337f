"""What a stored model says of new patients."""

from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from quscli.core.dataset import Dataset
from quscli.validation.classifier import Classifier

SAID = ("score", "probability", "cutoff", "predicted")
COLUMNS = ("task", "model", *SAID, "class", "out_of_range", "outside", "imputed", "note")
NOTHING_KNOWN = "not scored: all of the model's features are missing"
EMPTY = np.array(None)


def verdict_table(classifier: Classifier, data: Dataset, about: dict[str, Any]) -> pd.DataFrame:
    """One row for each visit and split. `row` is the visit's first row of `data`."""
    first, outputs = data.pooled(classifier.scorer.outputs(data))
    verdicts = classifier.verdicts(outputs)
    # A network has no features of its own, so whatever else was measured stands in for them.
    names = classifier.scorer.features or data.features
    values = data.pooled(data.columns(names).values.T)[1].T
    low, high = np.reshape([about["ranges"].get(name, (np.nan, np.nan)) for name in names], (-1, 2)).T
    outside = (values < low) | (values > high)
    unknown = np.isnan(values).all(axis=1) & bool(classifier.scorer.features)
    shared = {
        "row": first,
        "class": np.where(unknown, EMPTY, np.array(about["classes"])[verdicts.called]),
        "out_of_range": np.where(unknown | (not names), EMPTY, outside.any(axis=1)),
        "outside": ["+".join(compress(names, own)) for own in outside],
        "imputed": ["+".join(compress(classifier.scorer.features, own)) for own in np.isnan(values)],
        "note": np.where(unknown, NOTHING_KNOWN, "simulated model" * about["simulated"]),
    }
    said = {name: np.where(unknown, EMPTY, getattr(verdicts, name)) for name in SAID}
    return pd.concat(
        pd.DataFrame({"task": task, **shared, **{name: own[split] for name, own in said.items()}})
        for split, task in enumerate(about["splits"])
    )
