"""The stored form of a task's trained models: JSON and arrays, never a pickle."""

from pathlib import Path
from typing import Any

from quscli.artifacts.files import load_arrays, load_json, save_arrays, save_json
from quscli.models import MODELS
from quscli.validation.procedure import Classifier, Procedure


def save_models(folder: Path, classifiers: dict[str, Classifier], procedure: Procedure, **about: Any) -> None:
    folder.mkdir()
    models = {}
    for name, classifier in classifiers.items():
        save_arrays(folder / f"{name}.h5", "model arrays", classifier.model.state())
        models[name] = {
            "settings": procedure.models[name],
            "features": classifier.features,
            "fill": classifier.fill,
            "cutoff": classifier.cutoff,
        }
    save_json(folder / "model.json", "model", {**about, "models": models})


def load_models(folder: Path) -> dict[str, Classifier]:
    classifiers = {}
    for name, stored in load_json(folder / "model.json", "model")["models"].items():
        model = MODELS[name](MODELS[name].Settings(**stored["settings"]), seed=0)
        model.restore(load_arrays(folder / f"{name}.h5", "model arrays")[0])
        classifiers[name] = Classifier(model, tuple(stored["features"]), tuple(stored["fill"]), stored["cutoff"])
    return classifiers
