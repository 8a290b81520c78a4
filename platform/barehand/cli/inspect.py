import json
from pathlib import Path
from typing import Annotated

import typer


def inspect(
    file: Annotated[
        Path, typer.Argument(help="Markers, a calibration, a video, MIDI, key depths or a take.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    rate: Annotated[float | None, typer.Option(metavar="HZ", help="The markers' frame rate.")] = None,
    units: Annotated[str | None, typer.Option(metavar="U", help="The markers' units: mm, cm or m.")] = None,
) -> None:
    """Describe a capture file, or check a take as ingest would."""
    from barehand.capture.describe import as_text, describe

    description = describe(file, rate_hz=rate, units=units)
    print(json.dumps(description, indent=2) if as_json else as_text(description))
