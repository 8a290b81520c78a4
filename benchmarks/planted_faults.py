"""Plants the faults of real labs in a sound take, so that their repair can be measured."""

from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Float

from barehand.capture.markers import Markers
from barehand.capture.repair.runs import runs


def with_gaps(
    markers: Markers, rng: np.random.Generator, count: int, seconds: tuple[float, float]
) -> Markers:
    """Gaps of lengths between the two `seconds`, each with measured samples on both sides."""
    positions = markers.positions_mm.copy()
    for _ in range(count):
        length = max(round(rng.uniform(*seconds) * markers.rate_hz), 1)
        marker, start = rng.integers(len(markers.names)), rng.integers(3, len(positions) - length - 3)
        if np.isfinite(positions[start - 3 : start + length + 3, marker]).all():
            positions[start : start + length, marker] = np.nan
    return replace(markers, positions_mm=positions)


def with_swaps(
    markers: Markers, rng: np.random.Generator, count: int, seconds: tuple[float, float], hidden_s: float = 0
) -> Markers:
    """Two or three near markers exchange labels. Gaps of `hidden_s` hide the jumps at both ends."""
    sound, positions = markers.positions_mm, markers.positions_mm.copy()
    hidden = round(hidden_s * markers.rate_hz)
    for _ in range(count):
        length = min(max(round(rng.uniform(*seconds) * markers.rate_hz), 1), len(sound) // 4)
        start = int(rng.integers(-length // 2, len(sound) - length // 2))
        frames = slice(max(start, 0), start + length)
        near = slice(max(start - hidden, 0), start + length + hidden)
        distances = np.linalg.norm(
            sound[frames.start] - sound[frames.start, rng.integers(sound.shape[1])], axis=-1
        )
        nearest = np.argsort(distances)
        group = np.r_[nearest[0], rng.choice(nearest[1:4], rng.choice([1, 1, 1, 2]), replace=False)]
        untouched = np.array_equal(positions[near, group], sound[near, group], equal_nan=True)
        if untouched and np.isfinite(distances[group]).all():
            if hidden:
                positions[near, group] = np.nan
            positions[frames, group] = sound[frames, np.roll(group, 1)]
    return replace(markers, positions_mm=positions)


def without_labels(markers: Markers, rng: np.random.Generator, ghost_share: float, ghost_s: float) -> Markers:
    """Labels only in the first frame, a new track after every gap, and ghosts that last up to `ghost_s`."""
    sound = markers.positions_mm
    seen = np.isfinite(sound[..., 0])
    tracks = [
        (start + 1, sound[start + 1 : stop + 1, marker])
        for marker in range(sound.shape[1])
        for start, stop in runs(seen[1:, marker])
    ]
    samples = np.argwhere(seen)[seen[0].sum() :]
    ghosts, longest = 0, max(int(ghost_s * markers.rate_hz), 1)
    while ghosts < ghost_share * len(samples):
        start, beside = rng.choice(samples).tolist()
        path = sound[start : start + int(rng.integers(longest)) + 1, beside]
        # A glint on the skin moves with the hand; one on the instrument stands still.
        path = (path if rng.random() < 0.5 else path[0] + 0 * path) + rng.normal(0, 20, 3)
        tracks.append((start, path + rng.normal(0, 0.2, path.shape)))
        ghosts += np.isfinite(path[:, 0]).sum()

    # As in a C3D file, a column is used again some frames after its track has ended.
    columns: list[np.ndarray] = []
    free_from: list[int] = []
    for start, path in sorted(tracks, key=lambda track: (track[0], rng.random())):
        column = next((index for index, frame in enumerate(free_from) if frame <= start), len(columns))
        if column == len(columns):
            columns.append(np.full((len(sound), 3), np.nan))
            free_from.append(0)
        columns[column][start : start + len(path)] = path
        free_from[column] = start + len(path) + round(0.1 * markers.rate_hz)
    labelled = np.full_like(sound, np.nan)
    labelled[0] = sound[0]
    names = (*markers.names, *(f"*{index}" for index in range(len(columns))))
    return replace(markers, names=names, positions_mm=np.hstack([labelled, np.stack(columns, axis=1)]))


def same(
    first: Float[np.ndarray, "*batch 3"], second: Float[np.ndarray, "*batch 3"]
) -> Bool[np.ndarray, "*batch"]:
    """Where both hold the very same sample."""
    return (np.abs(first - second) < 1e-4).all(axis=-1)
