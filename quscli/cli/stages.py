"""`run`, and one command for each stage."""

from typing import Annotated

import typer

from quscli.cli.common import Jobs, StudyFile, plain_errors

app = typer.Typer()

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


def _add_command(name: str, stage: str | None, description: str) -> None:
    @app.command(name, help=description)
    def command(study: StudyFile, jobs: Jobs = None, force: Force = False) -> None:
        from quscli.stages.pipeline import run_study

        with plain_errors():
            run_study(study, stage, jobs, force)


_add_command("run", None, "Run all seven stages, then write the report.")
for _stage, _description in STAGE_HELP.items():
    _add_command(_stage, _stage, _description)
