from pathlib import Path
from typing import Annotated

import typer

import barehand


def import_(
    layout: Annotated[str, typer.Argument(metavar="FORMAT", help="yolo or rhd")],
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    name: Annotated[
        str | None, typer.Option(help="The set's name in the project; the folder's by default.")
    ] = None,
) -> None:
    """Bring a public set or labelled photos into the sample table."""
    imported = barehand.import_set(layout, folder, name)
    counts = ", ".join(f"{count} {split}" for split, count in imported.hands.items())
    print(
        f"Imported hands into {imported.folder}: {counts}.",
        *(f"{note}." for note in imported.notes),
        sep="\n",
    )
