"""The classifiers. Each is one file and one line below; its key is its name under `train.models`."""

from quscli.models.forest import Forest
from quscli.models.model import Model

MODELS: dict[str, type[Model]] = {
    "forest": Forest,
}
