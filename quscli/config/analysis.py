"""The sections from `features` to `evaluate`. Selectors and models bring their own subsections."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, Field, StringConstraints, create_model

from quscli.core.settings import Settings, one_or_many
from quscli.features.summaries import Summaries
from quscli.models import MODELS
from quscli.selection import SELECTORS

Column = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1)]
_once_each = AfterValidator(lambda names: tuple(dict.fromkeys(names)))
Columns = Annotated[tuple[Column, ...], one_or_many, _once_each]


class Features(Summaries):
    covariates: Columns = ()
    """Columns of the patient table that enter the models."""


class _Select(Settings):
    targets: Columns = ()
    """Label columns. A graded one stands for each of its splits; `fibrosis>=2` names one split."""
    method: Literal[tuple(SELECTORS)] = "combinations"  # type: ignore[valid-type]
    """How features are selected."""


class _Train(Settings):
    models: Annotated[tuple[Literal[tuple(MODELS)], ...], one_or_many, _once_each, Field(min_length=1)] = ("forest",)  # type: ignore[valid-type]
    """The models to train and evaluate."""


class Evaluate(Settings):
    folds: Annotated[int, Field(ge=2, le=50)] = 5
    """Folds of the cross-validation, split by patient."""
    repeats: Annotated[int, Field(ge=1, le=200)] = 5
    """How often it is repeated with new folds."""
    baselines: Columns = ()
    """Features or patient columns that are scored alone, on the same folds."""


def _with_subsections(name: str, base: type[Settings], kinds: dict[str, type[Settings]]) -> Any:
    fields: Any = {key: (kind, Field(kind(), description=kind.__doc__)) for key, kind in kinds.items()}
    return create_model(name, __base__=base, **fields)


if TYPE_CHECKING:
    Select = _Select
    Train = _Train
else:
    Select = _with_subsections("Select", _Select, {key: s.settings for key, s in SELECTORS.items()})
    Train = _with_subsections("Train", _Train, {key: model.Settings for key, model in MODELS.items()})
