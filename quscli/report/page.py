"""The report's page: one HTML file that needs nothing else."""

import base64
import io
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from quscli import __version__
from quscli.report.figures import roc_curves


def render(
    summary: pd.DataFrame,
    predictions: pd.DataFrame,
    models: dict[str, Any],
    pictures: dict[str, Path],
    about: dict,
) -> str:
    templates = Environment(loader=PackageLoader("quscli.report", ""), autoescape=True, undefined=StrictUndefined)
    return templates.get_template("page.html").render(
        version=__version__,
        rows=summary.astype(object).where(summary.notna(), None).to_dict("records"),
        models=models,
        roc=_embedded_figure(roc_curves(predictions)) if len(predictions) else None,
        pictures={name: _embedded(path.read_bytes(), "jpeg") for name, path in pictures.items()},
        **about,
    )


def _embedded_figure(figure: Figure) -> str:
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=110)
    return _embedded(buffer.getvalue(), "png")


def _embedded(image: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"
