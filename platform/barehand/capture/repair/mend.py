"""The whole repair of one take's markers."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import UInt8

from barehand.capture.markers import Markers
from barehand.capture.repair.evidence import Labelling
from barehand.capture.repair.gaps import fill_gaps
from barehand.capture.repair.labelling import label_points
from barehand.capture.repair.report import RepairReport, describe
from barehand_models.geometry.skeleton import FILLED, MEASURED, MISSING

PICK_UP_SPACINGS = 0.1
# Motive's `Unlabeled 1036`, Vicon's `*12`, Qualisys's `New 0003`.
_NO_LABEL = re.compile(r"(.*:)?\s*(\*\d+|(unlabell?ed|unidentified|unnamed).*|new[ _]\d+)", re.IGNORECASE)


class Repaired(NamedTuple):
    markers: Markers
    state: UInt8[np.ndarray, "frames markers"]
    source: np.ndarray  # frames x markers: the input's column that each measured sample came from, else -1
    report: RepairReport


def is_unlabelled(name: str) -> bool:
    return _NO_LABEL.fullmatch(name) is not None


def mend(markers: Markers, labels: Mapping[str, int]) -> Repaired:
    """Repairs the markers whose columns `labels` gives. Any other column may hold their points."""
    own = list(labels.values())
    spare = sorted(set(range(len(markers.names))) - set(own))
    labelling = label_points(markers.positions_mm, own, spare, markers.rate_hz)
    neighbours = labelling.neighbours()
    positions = np.empty((len(markers.positions_mm), len(own), 3))
    for label in range(len(own)):
        positions[:, label] = labelling.at(np.array(label), np.arange(len(positions)))
    from_neighbours = fill_gaps(positions, neighbours, markers.rate_hz)
    if spare:
        _pick_up(labelling, positions, np.array(spare), PICK_UP_SPACINGS * neighbours.spacing_mm)

    source = labelling.source.T
    state = np.full(source.shape, FILLED, np.uint8)
    state[source >= 0], state[np.isnan(positions[..., 0])] = MEASURED, MISSING
    examined = own + [column for column in spare if is_unlabelled(markers.names[column])]
    report = describe(markers, labels, examined, source, state, from_neighbours)
    return Repaired(replace(markers, names=tuple(labels), positions_mm=positions), state, source, report)


def _pick_up(labelling: Labelling, positions_mm: np.ndarray, spare: np.ndarray, reach_mm: np.ndarray) -> None:
    """Replaces a filled sample by an unclaimed point that lies where it was expected."""
    filled = (labelling.source.T < 0) & np.isfinite(positions_mm[..., 0])
    for frame in np.flatnonzero(filled.any(axis=1)):
        seen = spare[np.isfinite(labelling.points_mm[frame, spare, 0])]
        if unclaimed := list(set(seen.tolist()) - set(labelling.source[:, frame].tolist())):
            labels, points = np.flatnonzero(filled[frame]), labelling.points_mm[frame, unclaimed]
            distances = np.linalg.norm(positions_mm[frame, labels, None] - points, axis=-1)
            for label, nearest, distance in zip(
                labels, distances.argmin(axis=1), distances.min(axis=1), strict=True
            ):
                if distance < reach_mm[label]:
                    labelling.source[label, frame], positions_mm[frame, label] = (
                        unclaimed[nearest],
                        points[nearest],
                    )
