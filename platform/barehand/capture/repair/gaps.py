import numpy as np
from scipy.interpolate import CubicSpline

from barehand.capture.repair.runs import runs

SPLINE_FRAMES = 10


def fill_by_spline(track: np.ndarray, max_frames: int) -> None:
    """Fills, in place, the gaps of up to `max_frames` that have a sample on both sides."""
    missing = np.isnan(track[:, 0])
    gaps = [
        np.arange(start, stop)
        for start, stop in runs(missing)
        if start > 0 and stop < len(track) and stop - start <= max_frames
    ]
    if gaps:
        rows = np.concatenate(gaps)
        track[rows] = CubicSpline(np.flatnonzero(~missing), track[~missing])(rows)
