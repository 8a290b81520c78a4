"""What a repair did, as plain JSON. Frames count from the take's first row, and a range excludes its stop."""

from typing import TypedDict


class Gap(TypedDict):
    start: int
    stop: int
    filled: bool


class Relabelling(TypedDict):
    marker: str
    start: int
    stop: int
    found_as: str


class RepairReport(TypedDict):
    gaps: dict[str, list[Gap]]  # by marker; only markers that have gaps
    swaps: list[Relabelling]  # stretches that were under another marker's name
    swapped_samples: int
    labelled_samples: int  # taken from unlabelled tracks
    ghost_samples: int  # points that belong to no marker
    spline_samples: int
    neighbour_samples: int
    missing_samples: int
