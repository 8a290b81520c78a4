"""The markers' time at each frame of the video, from the markers seen in it.

A coarse search over every offset finds the neighbourhood. A shortest path through (frame, offset) then finds
the steps that removed frames leave, and least squares on the blobs' positions gives the fraction of a frame.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float
from scipy.ndimage import maximum_filter1d

from barehand.capture.sync.blobs import Blobs, Footage
from barehand.capture.sync.view import Landing, View
from barehand.capture.video import VideoInfo

SURVEY_FRAMES, MAX_TRACKED_FRAMES, MAX_FRAMES = 20, 140, 400
MAX_COARSE_TIMES = 12_000
MAX_DRIFT = 0.002  # twice that between 60 and 59.94 Hz
STEP_COST = 0.25  # as a share of what a well-aligned frame scores
MIN_STEP_COST = 5.0  # in markers: more than luck gives, however faint they are


@dataclass(frozen=True)
class Survey:
    """How many more markers lie on blobs than by luck, on average over a few frames, at each offset."""

    offsets_s: Float[np.ndarray, " offsets"]
    scores: Float[np.ndarray, " offsets"]
    best_s: float


@dataclass(frozen=True)
class Clock:
    times_s: Float[np.ndarray, " frames"]  # the markers' time at each frame
    sure: Bool[np.ndarray, " frames"]  # False around a step that was not pinned to one frame
    steps: list[tuple[int, int]]  # before this frame, so many were removed (negative: inserted)
    drift: float  # what the markers' clock gains on the video's, in seconds a second
    error_s: float  # the offset's standard error
    landing: Landing


def survey(view: View, footage: Footage, video: VideoInfo) -> Survey:
    (start_s, end_s), video_s = view.span_s, video.times_s[-1]
    count = np.clip(
        SURVEY_FRAMES * video_s / max(2 * (end_s - start_s), 1e-3), SURVEY_FRAMES, MAX_TRACKED_FRAMES
    )
    blobs = footage.blobs(spread_frames(video, 0, len(video.times_s) - 1, int(count)), view.diameter_px)

    rate_hz = view.markers.rate_hz
    step_s = np.ceil(max(rate_hz / 120, (end_s - start_s) * rate_hz / MAX_COARSE_TIMES) - 0.01) / rate_hz
    pixels = view.pixels(np.arange(start_s, end_s + step_s / 2, step_s))
    beside = view.beside(pixels[:: max(1, len(pixels) // 20)])
    lead = round(video_s / step_s)
    scores, eased, overlap = np.zeros((3, lead + len(pixels)))
    slack = 1 + 2 * round(MAX_DRIFT / 2 * min(video_s, end_s - start_s) / step_s)
    for frame, seen in blobs.items():
        row = seen.closeness(pixels).sum(-1) - seen.closeness(beside).sum(-1).mean()
        place = slice(first := lead - round(video.times_s[frame] / step_s), first + len(row))
        scores[place] += row
        eased[place] += maximum_filter1d(row, slack)
        overlap[place] += 1
    # One lucky frame at the very edge must not beat a long overlap.
    weight = 1 / (overlap + max(1, overlap.max() / 4))
    offsets_s = start_s + (np.arange(len(scores)) - lead) * step_s
    return Survey(offsets_s, scores * weight, float(offsets_s[np.argmax(eased * weight)]))


def follow(view: View, footage: Footage, video: VideoInfo, near_s: float) -> Clock:
    """The clock, given an offset that is right for some of the take."""
    frame_s, count = 1 / video.rate_hz, len(video.times_s)
    first, stop = np.searchsorted(video.times_s + near_s, view.span_s + np.array([2, -2]) * frame_s)
    first, last = min(first, count - 1), np.clip(stop - 1, min(first, count - 1), count - 1)
    length_s = video.times_s[last] - video.times_s[first]
    grid_s = frame_s / max(2, round(240 * frame_s))
    reach = round(min(0.5 + 0.02 * length_s, 1.5) / grid_s)
    offsets_s = near_s + grid_s * np.arange(-reach, reach + 1)

    rows: dict[int, np.ndarray] = {}
    wanted = {*spread_frames(video, 0, count - 1, SURVEY_FRAMES)} & {*range(first, last + 1)} | {first, last}
    if length_s > 10 or len(wanted) < SURVEY_FRAMES * 0.7:
        more = min(SURVEY_FRAMES + int(length_s / 4), MAX_TRACKED_FRAMES)
        wanted |= {*spread_frames(video, first, last, more)}
    while True:
        blobs = footage.blobs(wanted, view.diameter_px)
        for frame in blobs.keys() - rows.keys():
            rows[frame] = _row(view, blobs[frame], video.times_s[frame] + offsets_s)
        frames, table = np.array(list(blobs)), np.array([rows[frame] for frame in blobs])
        cost = max(STEP_COST * np.median(table.max(1)), MIN_STEP_COST)
        path = _shortest_path(table, cost)
        if (slope := _drift(table, video.times_s[frames], path, cost)) is not None:
            break
        closer = _frames_to_add(frames, table, path, cost) - wanted
        if (
            not closer
            or len(wanted) + len(closer) > MAX_FRAMES
            or np.count_nonzero(np.diff(path)) > len(path) / 3
        ):
            break
        wanted |= closer

    # Each frame's offset is `terms @ values`: a line if the clocks drift, else a level for each stretch.
    sure, stretch = np.ones(count, bool), np.zeros(count, int)
    if slope is not None:
        terms = np.c_[np.ones(count), video.times_s]
        values = np.array(
            [np.median(offsets_s[path] - slope * grid_s * video.times_s[frames]), slope * grid_s]
        )
    else:
        changes = np.flatnonzero(abs(np.diff(offsets_s[path])) > 0.49 * frame_s)
        stretch = np.searchsorted(frames[changes + 1], np.arange(count), "right")
        terms, values = np.eye(len(changes) + 1)[stretch], offsets_s[path[np.r_[0, changes + 1]]]
        for change in changes:
            sure[frames[change] + 1 : frames[change + 1]] = False
    values, error_s = _polish(view, blobs, video, terms, values)
    times_s = np.maximum.accumulate(video.times_s + terms @ values)
    jumps = {
        int(at): round(np.diff(values)[stretch[at] - 1] / frame_s)
        for at in np.flatnonzero(np.diff(stretch)) + 1
    }
    steps = [(frame, jump) for frame, jump in jumps.items() if jump]
    return Clock(
        times_s, sure, steps, 0 if slope is None else values[1], error_s, view.landing(blobs, times_s)
    )


def spread_frames(video: VideoInfo, first: int, last: int, count: int) -> list[int]:
    """Evenly from `first` to `last`: key frames if there are enough, as they need no others decoded."""
    even = np.linspace(first, last, count).round().astype(int)
    keys = video.key_frames[(video.key_frames >= first) & (video.key_frames <= last)]
    if len(keys) >= count / 2:
        even = keys[np.linspace(0, len(keys) - 1, count).round().astype(int)]
    return np.unique(even).tolist()


def _row(view: View, blobs: Blobs, times_s: np.ndarray) -> np.ndarray:
    """Markers on blobs at each time. A time with no markers is neither for nor against."""
    pixels = view.pixels(times_s)
    row, known = blobs.closeness(pixels).sum(-1), np.isfinite(pixels[..., 0]).any(-1)
    return np.where(known, row, np.median(row[known]) if known.any() else 0)


def _shortest_path(table: Float[np.ndarray, "frames offsets"], cost: float) -> np.ndarray:
    """Viterbi: a column for each row, with the highest sum less `cost` for each change of column."""
    totals = table - 1e-3 * abs(np.arange(table.shape[1]) - table.shape[1] // 2)  # a tie goes to the middle
    for row in range(1, len(table)):
        totals[row] += np.maximum(totals[row - 1], totals[row - 1].max() - cost)
    path = [totals[-1].argmax()]
    for before in totals[-2::-1]:
        path.append(path[-1] if before[path[-1]] >= before.max() - cost else before.argmax())
    return np.array(path[::-1])


def _drift(table: np.ndarray, times_s: np.ndarray, path: np.ndarray, cost: float) -> float | None:
    """The slope, in columns a second, of a line that explains the table as well as a staircase does."""
    if not (changes := np.count_nonzero(np.diff(path))):
        return None
    rows = np.arange(len(table))
    slopes = np.polyfit(times_s, path, 1)[0] * np.linspace(0.7, 1.5, 81)
    lines = slopes[:, None] * times_s
    lines = (lines + np.median(path - lines, axis=1, keepdims=True)).round().astype(int)
    sums = table[rows, lines.clip(0, table.shape[1] - 1)].sum(1)
    # Half the cost, or a handful of removed frames would pass for a drift.
    return slopes[sums.argmax()] if sums.max() >= table[rows, path].sum() - (changes - 1) * cost / 2 else None


def _frames_to_add(frames: np.ndarray, table: np.ndarray, path: np.ndarray, cost: float) -> set[int]:
    """Between those where the offset steps, and beside any that would rather have another offset."""
    restless = table.max(1) - table[np.arange(len(table)), path] > cost / 2
    between = np.flatnonzero((np.diff(path) != 0) | restless[1:] | restless[:-1])
    return {int(frame) for at in between for frame in np.linspace(frames[at], frames[at + 1], 5).round()}


def _polish(
    view: View,
    blobs: dict[int, Blobs],
    video: VideoInfo,
    terms: Float[np.ndarray, "frames terms"],
    values: np.ndarray,
) -> tuple[np.ndarray, float]:
    """A marker projected too early trails its blob by its velocity times the error: solve for that error."""
    frames, frame_s, count = list(blobs), 1 / video.rate_hz, len(values)
    for _ in range(4):
        times_s = video.times_s[frames] + terms[frames] @ values
        before, now, after = view.pixels(times_s + np.array([[-frame_s / 2], [0], [frame_s / 2]]))
        misses = np.array([seen.misses(pixels) for seen, pixels in zip(blobs.values(), now, strict=True)])
        moves = after - before
        frame, marker = np.nonzero(np.isfinite(misses + moves).all(-1))
        misses, moves = misses[frame, marker], moves[frame, marker]
        # Far blobs are other things, and a blurred marker's middle is vague.
        weights = np.exp(-(misses**2).sum(-1) / view.tolerance_px**2) / (
            1 + (moves**2).sum(-1) / view.diameter_px**2
        )
        # Two more unknowns take up a constant error of the calibration.
        design = np.dstack(
            [moves[..., None] * terms[frames][frame, None], np.tile(np.eye(2), (len(frame), 1, 1))]
        )
        weighted = (design * weights[:, None, None]).reshape(-1, count + 2).T
        covariance = np.linalg.inv(weighted @ design.reshape(-1, count + 2) + 0.1 * np.eye(count + 2))
        values = values + (covariance @ weighted @ misses.ravel())[:count] * frame_s
    return values, float(np.sqrt(covariance[0, 0]) * view.tolerance_px / 3 * frame_s)
