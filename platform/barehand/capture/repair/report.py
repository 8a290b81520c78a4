"""What a repair did, as plain JSON. Frames count from the take's first row, and a range excludes its stop."""

from collections import Counter
from collections.abc import Mapping
from typing import TypedDict

import numpy as np
from jaxtyping import Bool, Int, UInt8

from barehand.capture.markers import Markers
from barehand.capture.repair.runs import runs
from barehand_models.geometry.skeleton import FILLED, MISSING

DOUBTFUL_SHARE = 1 / 3


class Gap(TypedDict):
    start: int
    stop: int
    filled: bool


class Swap(TypedDict):
    marker: str
    start: int
    stop: int
    found_as: str


class RepairReport(TypedDict):
    gaps: dict[str, list[Gap]]  # by marker; only markers that have gaps
    swaps: list[Swap]  # stretches that were under another marker's name
    swapped_samples: int
    labelled_samples: int  # taken from unlabelled tracks
    ghost_samples: int  # points that belong to no marker
    spline_samples: int
    neighbour_samples: int
    missing_samples: int
    notes: list[str]  # what reading had to trim or overrule, and what the repair is unsure of


def describe(
    given: Markers,
    labels: Mapping[str, int],
    examined: list[int],
    source: Int[np.ndarray, "frames labels"],
    state: UInt8[np.ndarray, "frames labels"],
    from_neighbours: Bool[np.ndarray, "frames labels"],
) -> RepairReport:
    """Points of the `examined` columns that no label took are ghosts."""
    gaps: dict[str, list[Gap]] = {}
    swaps = []
    name_of = {column: name for name, column in labels.items()}
    for (name, own), columns, states in zip(labels.items(), source.T, state.T, strict=True):
        stretches = sorted(
            (*run, kind == FILLED) for kind in (FILLED, MISSING) for run in runs(states == kind).tolist()
        )
        if stretches:
            gaps[name] = [Gap(start=start, stop=stop, filled=filled) for start, stop, filled in stretches]
        swaps += [
            Swap(marker=name, start=start, stop=stop, found_as=name_of[other])
            for other in sorted(name_of.keys() & set(np.unique(columns[columns != own]).tolist()))
            for start, stop in runs(columns == other).tolist()
        ]
    used = np.bincount(source[source >= 0], minlength=len(given.names))
    present = np.isfinite(given.positions_mm[..., 0]).sum(axis=0)
    return RepairReport(
        gaps=gaps,
        swaps=sorted(swaps, key=lambda swap: swap["start"]),
        swapped_samples=sum(swap["stop"] - swap["start"] for swap in swaps),
        labelled_samples=int(used.sum() - used[list(name_of)].sum()),
        ghost_samples=int((present - used)[examined].sum()),
        spline_samples=int(((state == FILLED) & ~from_neighbours).sum()),
        neighbour_samples=int(((state == FILLED) & from_neighbours).sum()),
        missing_samples=int((state == MISSING).sum()),
        notes=[*given.notes, *_doubts(swaps, dict(zip(labels, (source >= 0).sum(axis=0), strict=True)))],
    )


def _doubts(swaps: list[Swap], measured: Mapping[str, int]) -> list[str]:
    """Distances tell two markers apart, but only the labels that they mostly had can name them."""
    swapped: Counter[tuple[str, ...]] = Counter()
    for swap in swaps:
        swapped[tuple(sorted([swap["marker"], swap["found_as"]]))] += swap["stop"] - swap["start"]
    return [
        f"`{first}` and `{second}` were swapped in {share:.0%} of their samples: check which is which"
        for (first, second), samples in swapped.items()
        if (share := samples / (measured[first] + measured[second])) > DOUBTFUL_SHARE
    ]


def summary(report: RepairReport) -> str:
    """Counts of samples, the markers that still have gaps, and the notes."""
    counts = {
        "moved back to their own marker": report["swapped_samples"],
        "taken from unlabelled tracks": report["labelled_samples"],
        "ghosts, which belong to no marker": report["ghost_samples"],
        "filled by spline": report["spline_samples"],
        "filled from neighbouring markers": report["neighbour_samples"],
        "still missing": report["missing_samples"],
    }
    text = "\n".join(["Samples:", *(f"{count:>11,}  {what}" for what, count in counts.items())])
    unfilled = [name for name, gaps in report["gaps"].items() if not all(gap["filled"] for gap in gaps)]
    text += f", in {', '.join(unfilled)}" if unfilled else ""
    return "\n".join([text, *(f"Note: {note}" for note in report["notes"])])
