"""A whole study, as its file describes it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field, PositiveInt, create_model

from quscli.config.analysis import Evaluate, Features, Select, Train
from quscli.config.cluster import Cluster
from quscli.config.ingest import Ingest
from quscli.core.settings import Settings
from quscli.maps import ESTIMATORS

STAGES = ("ingest", "envelope", "maps", "features", "select", "train", "evaluate")


class Envelope(Settings):
    frames: PositiveInt = 30
    """At most this many frames are used, from the first."""
    search_mm: Annotated[float, Field(ge=0, le=20)] = 2
    """How far the ROI may move from one frame to the next; 0 keeps it still."""


def _switch(value: Any) -> Any:
    """`false` leaves an estimator out, and `true` takes it with its defaults."""
    words: dict[str, Any] = {"false": None, "no": None, "off": None, "true": {}, "yes": {}, "on": {}}
    return words.get(value.lower(), value) if isinstance(value, str) else value


if TYPE_CHECKING:
    MapsSection = Settings
else:
    MapsSection = create_model(
        "MapsSection",
        __base__=Settings,
        __cls_kwargs__={"use_attribute_docstrings": False},  # The search for its source is slow, and in vain.
        **{
            key: (
                Annotated[e.settings | None, BeforeValidator(_switch)],
                Field(None, description=e.settings.__doc__),
            )
            for key, e in ESTIMATORS.items()
        },
    )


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
    cluster: Cluster | None = None
    """Runs the work on several machines, through Dask."""

    @property
    def estimators(self) -> dict[str, Settings]:
        return {name: settings for name, settings in self.maps if settings is not None}
