"""Repair of a marker file by itself, with no marker set."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from barehand.capture.markers import Markers
from barehand.capture.readers.formats import read_markers
from barehand.capture.repair.mend import is_unlabelled, mend
from barehand.capture.repair.report import RepairReport
from barehand.capture.trc import write_trc
from barehand.errors import InputError

MAX_LABELS = 500


def repair_file(
    path: Path, output: Path, *, rate_hz: float | None = None, units: str | None = None
) -> RepairReport:
    """Mends swaps and gaps, and writes a TRC file in millimetres with the same names, frames and axes.

    `rate_hz` and `units` are for files that do not state them.
    """
    path, output = Path(path), Path(output)
    if output.suffix.lower() != ".trc":
        raise InputError(output, "the result is a TRC file", "End the output's name with .trc")
    markers = read_markers(path, rate_hz=rate_hz, units=units)
    if output.exists() and output.samefile(path):
        raise InputError(
            output, "this is the input, which is never overwritten", "Give the output another name"
        )
    repaired, report = repair_markers(markers, str(path))
    try:
        write_trc(output, repaired)
    except OSError as error:
        raise InputError(output, f"cannot be written ({error.strerror})", "Choose another place") from error
    return report


def repair_markers(markers: Markers, where: str = "markers") -> tuple[Markers, RepairReport]:
    """Every named track is a label. Unlabelled tracks are kept, less the points taken from them."""
    seen = np.isfinite(markers.positions_mm[..., 0]).mean(axis=0)
    named = (seen > 0) & ~np.array([is_unlabelled(name) for name in markers.names])
    # Active markers keep their tracks without having names.
    columns = np.flatnonzero(named if named.any() else seen > 0.5).tolist()
    labels = {markers.names[column]: column for column in columns}
    if not labels:
        raise InputError(where, "no labelled marker is ever seen", "Label the markers in at least one frame")
    if len(labels) > MAX_LABELS:
        cause = f"{len(labels):,} labelled markers are over the limit of {MAX_LABELS}"
        raise InputError(
            where, cause, "Export fewer, or start the names of unlabelled tracks with `Unlabeled`"
        )
    repaired = mend(markers, labels)
    positions = markers.positions_mm.copy()
    for source in repaired.source.T:
        positions[source >= 0, source[source >= 0]] = np.nan
    positions[:, columns] = repaired.markers.positions_mm
    return replace(markers, positions_mm=positions), repaired.report
