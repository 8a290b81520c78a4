"""The whole repair of one take's markers."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import UInt8

from barehand.capture.markers import Markers
from barehand.capture.repair.gaps import SPLINE_FRAMES, fill_by_spline
from barehand.capture.repair.report import Gap, RepairReport
from barehand.capture.repair.runs import runs
from barehand_models.geometry.skeleton import FILLED, MEASURED, MISSING


class Repaired(NamedTuple):
    markers: Markers
    state: UInt8[np.ndarray, "frames markers"]
    report: RepairReport


def mend(markers: Markers, labels: Mapping[str, int]) -> Repaired:
    positions = markers.positions_mm[:, list(labels.values())].astype(float)
    measured = np.isfinite(positions[..., 0])
    for track in positions.swapaxes(0, 1):
        fill_by_spline(track, SPLINE_FRAMES)
    state = np.where(measured, MEASURED, np.where(np.isnan(positions[..., 0]), MISSING, FILLED)).astype(
        np.uint8
    )
    gaps = {
        name: [
            Gap(start=start, stop=stop, filled=bool(own[start] == FILLED))
            for start, stop in runs(own != MEASURED).tolist()
        ]
        for name, own in zip(labels, state.T, strict=True)
        if (own != MEASURED).any()
    }
    report = RepairReport(
        gaps=gaps,
        swaps=[],
        swapped_samples=0,
        labelled_samples=0,
        ghost_samples=0,
        spline_samples=int((state == FILLED).sum()),
        neighbour_samples=0,
        missing_samples=int((state == MISSING).sum()),
    )
    return Repaired(replace(markers, names=tuple(labels), positions_mm=positions), state, report)
