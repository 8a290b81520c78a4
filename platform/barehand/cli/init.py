from pathlib import Path
from typing import Annotated

import typer

import barehand


def init(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Make a project: the pipeline, its parameters, git and DVC."""
    project = barehand.init(folder)
    print(f"Made {project.root}. Put takes in data/raw, or none for a demo, and run `dvc repro` there.")
