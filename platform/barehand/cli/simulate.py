from typing import Annotated, Literal

import typer

import barehand


def simulate(
    part: Annotated[
        Literal["shapes", "takes", "stills"] | None, typer.Argument(help="All three by default.")
    ] = None,
) -> None:
    """Run the studio: extract hand shapes, record piano takes, render free hands."""
    if part in ("shapes", None):
        print(f"Wrote {barehand.simulate_shapes().name}.")
    if part in ("takes", None):
        takes = barehand.simulate_takes()
        print(f"Recorded {takes} takes." if takes else "Skipped: your takes replace the simulated ones.")
    if part in ("stills", None):
        print(f"Rendered {barehand.simulate_stills()} rows of free hands and scenes.")
