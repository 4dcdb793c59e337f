"""No selection."""

from quscli.core.dataset import Dataset
from quscli.core.settings import Settings
from quscli.selection.selector import Selection, Selector


class KeepAll(Settings):
    """All the features together."""


def select(data: Dataset, settings: KeepAll, seed: int, in_fold: bool) -> Selection:
    return Selection((data.features,), {"features": ["+".join(data.features)], "selected": [True]})


SELECTOR = Selector(KeepAll, select)
