"""The report's page: one HTML file that needs nothing else."""

import base64
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from quscli import __version__
from quscli.artifacts.files import load_json


def render(
    summary: pd.DataFrame,
    figures: dict[str, Path],
    models: dict[str, Any],
    pictures: dict[str, Path],
    about: dict,
) -> str:
    templates = Environment(loader=PackageLoader("quscli.report", ""), autoescape=True, undefined=StrictUndefined)
    return templates.get_template("page.html").render(
        version=__version__,
        rows=summary.astype(object).where(summary.notna(), None).to_dict("records"),
        models=models,
        figures=[figure for folder in figures.values() if (figure := load_json(folder / "page.json", "figure"))],
        pictures={
            name: f"data:image/jpeg;base64,{base64.b64encode(path.read_bytes()).decode()}"
            for name, path in pictures.items()
        },
        **about,
    )
