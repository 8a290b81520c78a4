from pathlib import Path
from typing import Annotated

import typer

import barehand


def predict(
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="An image, a folder or a video.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR")],
    model: Annotated[
        str, typer.Option(metavar="REF", help="name, name@alias, name/version or a folder.")
    ] = "pianet",
    overlay: Annotated[bool, typer.Option(help="Also draw the hands on the input.")] = True,
) -> None:
    """Find hands, and write their joints and joint angles."""
    found = barehand.predict(source, output, model, overlay)
    print(f"Found {found.hands} hands in {found.frames} frames. The results are in {output}")
