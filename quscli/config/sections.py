"""The sections of a study file. Those of `maps`, `select` and `train` are built from the registries."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, StringConstraints, create_model

from quscli.core.acquisition import Acquisition
from quscli.core.settings import Settings
from quscli.features.summaries import Summaries
from quscli.maps import ESTIMATORS
from quscli.models import MODELS
from quscli.readers.rois import Box
from quscli.selection import SELECTORS

STAGES = ("ingest", "envelope", "maps", "features", "select", "train", "evaluate")

Column = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1)]
_one_or_many = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
_once_each = AfterValidator(lambda names: tuple(dict.fromkeys(names)))
Columns = Annotated[tuple[Column, ...], _one_or_many, _once_each]


class PhantomSection(Settings):
    file: Path | None = None
    """The reference phantom's RF, for scans that name none of their own."""
    attenuation_db_cm_mhz: Annotated[float, Field(ge=0, le=3)]
    """The phantom's attenuation, one way."""
    acquisition: Acquisition = Acquisition()
    """Whatever differs from the scans' acquisition, such as `tgc` or `variable`."""


class Ingest(Settings):
    scans: Path | None = None
    """The scan table: `patient`, `file`; optionally `scan`, `visit`, `roi`, `phantom` and any acquisition key."""
    patients: Path | None = None
    """The patient table: `patient` (and `visit`), then labels and clinical values."""
    acquisition: Acquisition = Acquisition()
    """What the scan files do not say."""
    roi: Box | None = None
    """The ROI of scans that have no ROI file."""
    phantom: PhantomSection | None = None
    """The reference phantom."""
    exclude: Annotated[tuple[str, ...], _one_or_many] = ()
    """Patients left out on purpose."""


class Envelope(Settings):
    frames: PositiveInt = 30
    """At most this many frames are used, from the first."""
    search_mm: Annotated[float, Field(ge=0, le=20)] = 2
    """How far the ROI may move from one frame to the next; 0 keeps it still."""


class Features(Summaries):
    covariates: Columns = ()
    """Columns of the patient table that enter the models."""


class _Select(Settings):
    targets: Columns = ()
    """Label columns. A graded one stands for each of its splits; `fibrosis>=2` names one split."""
    method: Literal[tuple(SELECTORS)] = "combinations"  # type: ignore[valid-type]
    """How features are selected."""


class _Train(Settings):
    models: Annotated[tuple[Literal[tuple(MODELS)], ...], _one_or_many, _once_each, Field(min_length=1)] = (
        "forest",
    )  # type: ignore[valid-type]
    """The models to train and evaluate."""


class Evaluate(Settings):
    folds: Annotated[int, Field(ge=2, le=50)] = 5
    """Folds of the cross-validation, split by patient."""
    repeats: Annotated[int, Field(ge=1, le=200)] = 5
    """How often it is repeated with new folds."""
    baselines: Columns = ()
    """Features or patient columns that are scored alone, on the same folds."""


def _switch(value: Any) -> Any:
    """`false` leaves an estimator out, and `true` takes it with its defaults."""
    words: dict[str, Any] = {"false": None, "no": None, "off": None, "true": {}, "yes": {}, "on": {}}
    return words.get(value.lower(), value) if isinstance(value, str) else value


def _with_subsections(name: str, base: type[Settings], kinds: dict[str, type[Settings]]) -> Any:
    fields: Any = {key: (kind, Field(kind(), description=kind.__doc__)) for key, kind in kinds.items()}
    return create_model(name, __base__=base, **fields)


if TYPE_CHECKING:
    MapsSection, Select, Train = Settings, _Select, _Train
else:
    MapsSection = create_model(
        "MapsSection",
        __base__=Settings,
        **{
            key: (
                Annotated[e.settings | None, BeforeValidator(_switch)],
                Field(None, description=e.settings.__doc__),
            )
            for key, e in ESTIMATORS.items()
        },
    )
    Select = _with_subsections("Select", _Select, {key: s.settings for key, s in SELECTORS.items()})
    Train = _with_subsections("Train", _Train, {key: model.Settings for key, model in MODELS.items()})


class Study(Settings):
    preset: str
    """The preset that supplies every stage's defaults."""
    output: Path = Path("results")
    """The folder for results."""
    seed: int = 0
    """The source of every random choice."""
    simulated: bool = False
    """Marks the data as simulated in the report and the models."""
    ingest: Ingest = Ingest()
    envelope: Envelope = Envelope()
    maps: MapsSection = MapsSection()
    features: Features = Features()
    select: Select = Select()
    train: Train = Train()
    evaluate: Evaluate = Evaluate()

    @property
    def estimators(self) -> dict[str, Settings]:
        return {name: settings for name, settings in self.maps if settings is not None}
