from pathlib import Path
from typing import Annotated

import typer

import barehand


def export(
    model: Annotated[str, typer.Argument(metavar="REF", help="name, name@alias or name/version.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR")],
) -> None:
    """Write a version as a folder with its ONNX network, for use outside the project."""
    print(f"Wrote {barehand.export(model, output)}")
