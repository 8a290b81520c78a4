"""Short gaps are filled by cubic spline, and longer ones from the markers that move with the lost one."""

import numpy as np
from jaxtyping import Bool, Float
from scipy.interpolate import CubicSpline

from barehand.capture.repair.neighbours import Neighbours
from barehand.capture.repair.runs import runs
from barehand_models.geometry.kinematics import RigidMotion, fit_rigid

SPLINE_FRAMES = 10
SPLINE_S = 0.1  # at low rates even ten frames are better filled from the neighbours
DONORS = 12
CONTEXT_S, CONTEXT_ROWS = 5, 200  # on each side of a gap
MIN_EXAMPLES = 8
RIDGE_MM = 0.05
# The error to be expected of a filling may be this many spacings: about 2.5 mm on a hand. Over a
# blink, whose two ends hold it close, it may be more, or unknown.
MAX_ERROR, BLINK_S, MAX_BLINK_ERROR = 0.1, 0.3, 0.2


def fill_gaps(
    positions_mm: Float[np.ndarray, "frames markers 3"], neighbours: Neighbours, rate_hz: float
) -> Bool[np.ndarray, "frames markers"]:
    """Fills in place what can be recovered, and says which samples came from neighbours."""
    measured = np.isfinite(positions_mm[..., 0])
    tracks = positions_mm.swapaxes(0, 1)
    for track in tracks:
        fill_by_spline(track, min(SPLINE_FRAMES, int(SPLINE_S * rate_hz)))
    from_neighbours = np.zeros_like(measured)
    gaps = [(marker, *gap) for marker, track in enumerate(tracks) for gap in runs(np.isnan(track[:, 0]))]
    # Short gaps first: once filled, those markers can help with the longer ones.
    for marker, start, stop in sorted(gaps, key=lambda gap: gap[2] - gap[1]):
        rows, gap = _context(start, stop, len(measured), rate_hz)
        around = positions_mm[rows]
        own = np.where(measured[rows, marker, None], around[:, marker], np.nan)
        donors = _donors(around, marker, gap, neighbours)
        if donors:
            filling, error_mm = _follow(
                own, around[:, donors], neighbours.slack_mm[marker, donors], gap, rows
            )
            error = error_mm / neighbours.spacing_mm[marker]
            is_blink = stop - start <= BLINK_S * rate_hz
            if error < MAX_ERROR or (is_blink and np.nan_to_num(error) < MAX_BLINK_ERROR):
                tracks[marker, start:stop], from_neighbours[start:stop, marker] = filling, True
    for track in tracks:
        fill_by_spline(track, SPLINE_FRAMES)
    return from_neighbours


def fill_by_spline(track: Float[np.ndarray, "frames 3"], max_frames: int) -> None:
    """Fills in place the gaps of up to `max_frames` that have a sample on both sides."""
    missing = np.isnan(track[:, 0])
    start, stop = runs(missing).T
    short = (start > 0) & (stop < len(track)) & (stop - start <= max_frames)
    if short.any():
        rows = np.flatnonzero(missing)[np.repeat(short, stop - start)]
        track[rows] = CubicSpline(np.flatnonzero(~missing), track[~missing])(rows)


def _context(start: int, stop: int, frames: int, rate_hz: float) -> tuple[np.ndarray, slice]:
    """Every frame of the gap between evenly thinned frames on each side, and the gap's place among them."""
    reach = max(round(CONTEXT_S * rate_hz), 3 * (stop - start))
    step = -(-min(reach, frames) // CONTEXT_ROWS)
    before = np.arange(start - 1, max(start - 1 - reach, -1), -step)[::-1]
    rows = np.r_[before, start:stop, stop : min(stop + reach, frames) : step]
    return rows, slice(len(before), len(before) + stop - start)


def _donors(around: np.ndarray, marker: int, gap: slice, neighbours: Neighbours) -> list[int]:
    """The tightest markers that last through the gap, and are seen often enough beside the lost one."""
    seen = np.isfinite(around[..., 0])
    tied = neighbours.slack_mm[marker] < neighbours.spacing_mm[marker]
    usable = tied & seen[max(gap.start - 1, 0) : gap.stop + 1].all(axis=0)
    donors, examples = [], seen[:, marker]
    for other in neighbours.tightest[marker, usable[neighbours.tightest[marker]]]:
        if (together := examples & seen[:, other]).sum() >= 0.6 * seen[:, marker].sum():
            donors.append(int(other))
            examples = together
        if len(donors) == DONORS:
            break
    return donors


def _follow(
    own: Float[np.ndarray, "rows 3"],
    donors: Float[np.ndarray, "rows donors 3"],
    slack_mm: Float[np.ndarray, " donors"],
    gap: slice,
    rows: np.ndarray,
) -> tuple[Float[np.ndarray, "gap 3"], float]:
    """The marker's path through the gap, and the error to expect of it (NaN if unknown).

    In a frame that moves with the donors, the marker's steps are regressed on theirs, most of all in poses
    like those of the gap. What that leaves unexplained is bridged from the gap's two ends.
    """
    if len(slack_mm) >= 3:
        motion = fit_rigid(donors[gap.start], donors, slack_mm**-2)
    else:
        motion = RigidMotion(np.eye(3), donors[:, :1])
    target = motion.undo(own[:, None])[:, 0]
    pose = (motion.undo(donors) * (slack_mm[0] / slack_mm)[:, None]).reshape(len(own), -1)
    pose -= pose[gap].mean(axis=0)

    pose_steps, target_steps = pose[2:] - pose[:-2], target[2:] - target[:-2]
    usable = np.isfinite(target_steps[:, 0]) & np.isfinite(pose_steps).all(axis=1)
    if usable.sum() < MIN_EXAMPLES:
        return own[gap], np.inf
    unlike = np.linalg.norm(pose, axis=1)
    weights = 1 / (1 + np.maximum(unlike[2:], unlike[:-2])[usable] / (unlike[gap].max() + 0.5)) ** 2
    weighted = pose_steps[usable].T * weights / weights.sum()
    normal = weighted @ pose_steps[usable] + RIDGE_MM**2 * np.eye(pose.shape[1])
    explained = pose @ np.linalg.solve(normal, weighted @ target_steps[usable])

    bridge, error_mm = _bridge(target - explained, gap, rows)
    path = np.zeros_like(own)
    path[gap] = explained[gap] + bridge
    return motion.apply(path[:, None])[gap, 0], error_mm


def _bridge(rest: Float[np.ndarray, "rows 3"], gap: slice, rows: np.ndarray) -> tuple[np.ndarray, float]:
    """Carries `rest` across the gap. Imagined gaps of the same length around it show how well that works."""
    length = gap.stop - gap.start + 1
    step = np.diff(rows).max()
    half = max(round(length / step / 2), 1)
    outside = np.insert(np.delete(rest, gap, axis=0), [gap.start] * 2 * half, np.nan, axis=0)
    outside = np.pad(outside, ((2, 2), (0, 0)), constant_values=np.nan)
    before, first = outside[gap.start : gap.start + 2]
    last, after = outside[gap.start + 2 + 2 * half :][:2]
    left, middle, right = outside[: -2 * half], outside[half:-half], outside[2 * half :]
    if np.isnan(first + last).any():
        return np.fmin(first, last), _typical(right - left)

    # A cubic follows the slopes at the ends, which helps in smooth motion and harms in jitter.
    sag = (middle - (left + right) / 2)[1:-1]
    cubic_sag = (np.diff(left, axis=0)[:-1] - np.diff(right, axis=0)[1:]) * half / 4
    trust = np.clip(np.nansum(sag * cubic_sag) / (np.nansum(cubic_sag**2 + 0 * sag) + 1e-12), 0, 1)
    t = np.arange(1, length)[:, None] / length
    slopes = np.nan_to_num(np.array([first - before, after - last]) * length / step - (last - first))
    bend = t * (1 - t) * ((1 - t) * slopes[0] - t * slopes[1])
    return first + t * (last - first) + trust * bend, _typical(sag - trust * cubic_sag)


def _typical(errors: Float[np.ndarray, "n 3"]) -> float:
    sizes = np.linalg.norm(errors[np.isfinite(errors[:, 0])], axis=1)
    return float(sizes.mean()) if len(sizes) >= MIN_EXAMPLES else np.nan
