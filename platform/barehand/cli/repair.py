from pathlib import Path
from typing import Annotated

import typer


def repair(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A marker file: C3D, TRC, CSV or TSV.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT.trc", help="The file to write.")],
    rate: Annotated[float | None, typer.Option(metavar="HZ", help="If the file does not state it.")] = None,
    units: Annotated[str | None, typer.Option(metavar="U", help="mm, cm or m, if not stated.")] = None,
) -> None:
    """Mend swaps and gaps in labelled markers, and write them as TRC in millimetres."""
    from barehand.capture.repair.file import repair_file
    from barehand.capture.repair.report import summary

    print(summary(repair_file(file, output, rate_hz=rate, units=units)))
    print(f"Wrote {output}")
