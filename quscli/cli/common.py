"""What the commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from quscli.core.errors import QusError

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY.yaml", help="The study file, or one of its stage files.")]
Jobs = Annotated[int | None, typer.Option("--jobs", "-j", min=1, help="Worker processes. [default: all cores]")]


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (QusError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(getattr(error, "exit_code", 1)) from error
