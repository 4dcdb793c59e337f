"""The command line. Commands import what they need, so that `--help` loads no numerical library."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from quscli import __version__
from quscli.core.errors import QusError

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)

StudyFile = Annotated[
    Path, typer.Argument(metavar="STUDY.yaml", help="The study file, or one of its stage files.")
]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder to write into.")]
Preset = Annotated[str, typer.Option(metavar="NAME", help="The kind of study.")]
Jobs = Annotated[
    int | None, typer.Option("--jobs", "-j", min=1, help="Worker processes. [default: all cores]")
]
Force = Annotated[bool, typer.Option("--force", help="Recompute, even where the results are up to date.")]

STAGE_HELP = {
    "ingest": "Read the scans, ROIs and phantoms.",
    "envelope": "Detect the envelope, and follow each ROI through its loop.",
    "maps": "Estimate the parametric maps.",
    "features": "Summarise the maps for each scan and patient.",
    "select": "Rank the features for each task.",
    "train": "Fit each task's final model.",
    "evaluate": "Estimate the accuracy on new patients.",
}


class Size(StrEnum):
    tiny = "tiny"
    small = "small"
    clinical = "clinical"


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"quscli {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Quantitative liver ultrasound, from raw RF scans to validated classifiers. For research only."""
    # Work is parallel at one level: across processes, each with one thread.
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))
    logging.basicConfig(format="%(message)s")
    logging.getLogger("quscli").setLevel(logging.INFO)


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (QusError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(getattr(error, "exit_code", 1)) from error


def _add_command(name: str, stage: str | None, description: str) -> None:
    @app.command(name, help=description)
    def command(study: StudyFile, jobs: Jobs = None, force: Force = False) -> None:
        from quscli.stages.pipeline import run_study

        with _plain_errors():
            run_study(study, stage, jobs, force)


_add_command("run", None, "Run all seven stages, then write the report.")
for _stage, _description in STAGE_HELP.items():
    _add_command(_stage, _stage, _description)


@app.command()
def init(folder: Folder, preset: Preset = "hk-forest") -> None:
    """Start a study: a study file, stage files and empty tables."""
    from quscli.config.templates import start_study

    with _plain_errors():
        start_study(folder, preset)
    typer.echo(
        f"Fill in the tables, ingest.yaml and the targets in select.yaml. Then: quscli run {folder / 'study.yaml'}"
    )


@app.command()
def simulate(
    folder: Folder,
    preset: Preset = "hk-forest",
    patients: Annotated[
        int | None, typer.Option(min=1, max=10_000, help="[default: as in the paper]")
    ] = None,
    size: Annotated[Size, typer.Option(help="The size of each scan.")] = Size.small,
    seed: int = 0,
    jobs: Jobs = None,
) -> None:
    """Simulate a cohort whose true values are known."""
    from quscli.simulate import write_cohort

    with _plain_errors():
        write_cohort(folder, preset, patients, size.value, seed, jobs)
    typer.echo(f"Simulated. Next: quscli run {folder / 'study.yaml'}")
