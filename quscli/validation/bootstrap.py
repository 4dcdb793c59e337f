"""The 0.632+ bootstrap ROC curve of Destrempes 2022."""

from typing import Annotated

from pydantic import Field

from quscli.core.settings import Settings


class Bootstrap(Settings):
    """The published protocol of `hk-forest`: the 0.632+ bootstrap."""

    proportions: Annotated[int, Field(ge=3, le=201)] = 41
    """Class proportions from 0 to 1, each of which gives one point of the ROC curve."""
    bootstraps: Annotated[int, Field(ge=50, le=20_000)] = 1000
    """Bootstraps at each proportion."""
    trees_each: Annotated[int, Field(ge=1, le=1000)] = 1
    """Trees for each bootstrap. With one, a patient is called by the vote of the trees that left them out."""
    jackknife: bool = True
    """Give the AUC an interval, by repeating it without each patient in turn."""
