"""The sections from `features` to `train`. Selectors and models bring their own subsections."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, create_model

from quscli.config.columns import Columns, once_each
from quscli.config.evaluate import Evaluate as Evaluate
from quscli.core.settings import Settings, one_or_many
from quscli.features.clinical import Clinical
from quscli.features.images import ImageSettings
from quscli.features.summaries import Summaries
from quscli.models import MODELS
from quscli.selection import SELECTORS


class Features(Summaries):
    covariates: Columns = ()
    """Columns of the patient table that enter the models, or `apri`, `fib4`, `forns` and `pswe`."""
    clinical: Clinical = Clinical()
    unit: Literal["patient", "scan", "frame"] = "patient"
    """What a model takes as one row. Whichever it is, folds split by patient, and a visit's scores are averaged."""
    images: ImageSettings | None = None
    """The images that networks learn from."""


class _Select(Settings):
    targets: Columns = ()
    """Label columns. A graded one stands for each of its splits, and `fibrosis>=2` names one split.

    `fibrosis=F0-1/F2-3/F4` makes one task of three classes, as a column of text labels does. With
    `group=normal/fat+both/fibrosis`, the first class is the normal one, and `+` joins two labels.
    """
    method: Literal[tuple(SELECTORS)] = "combinations"  # type: ignore[valid-type]
    """How features are selected."""


class _Train(Settings):
    models: Annotated[tuple[Literal[tuple(MODELS)], ...], one_or_many, once_each, Field(min_length=1)] = ("forest",)  # type: ignore[valid-type]
    """The models to train and evaluate."""


def _with_subsections(name: str, base: type[Settings], kinds: dict[str, type[Settings]]) -> Any:
    fields: Any = {key: (kind, Field(kind(), description=kind.__doc__)) for key, kind in kinds.items()}
    # A made-up class has no source, and the search for it is slow.
    return create_model(name, __base__=base, __cls_kwargs__={"use_attribute_docstrings": False}, **fields)


if TYPE_CHECKING:
    Select = _Select
    Train = _Train
else:
    Select = _with_subsections("Select", _Select, {key: s.settings for key, s in SELECTORS.items()})
    Train = _with_subsections("Train", _Train, {key: model.Settings for key, model in MODELS.items()})
