"""Plants swaps, gaps, lost labels and ghosts in marker files, and measures their repair.

python benchmarks/repair.py FILE... [--rate HZ] [--units U] [--seeds N] [--first-seed N]
"""

from collections import Counter
from pathlib import Path

import numpy as np
import typer
from scipy.spatial.distance import cdist

from barehand.capture.markers import Markers
from barehand.capture.readers.formats import read_markers
from barehand.capture.repair.file import repair_markers
from barehand.capture.repair.gaps import fill_by_spline
from planted_faults import same, with_gaps, with_swaps, without_labels

GREEDY_REACHES_MM = (5, 10, 20, 40, np.inf)


def label_greedily(markers: Markers, labels: int, reach_mm: float) -> np.ndarray:
    """The paper's method: in each frame, labels take the points closest to their last positions."""
    result = np.full((len(markers.positions_mm), labels, 3), np.nan)
    last = markers.positions_mm[0, :labels].copy()
    for frame, points in enumerate(markers.positions_mm):
        points = points[np.isfinite(points[:, 0])]
        distances = np.nan_to_num(cdist(last, points), nan=np.inf)
        while distances.min(initial=np.inf) < reach_mm:
            label, point = np.unravel_index(distances.argmin(), distances.shape)
            result[frame, label] = last[label] = points[point]
            distances[label] = distances[:, point] = np.inf
    return result


def swaps(sound: Markers, rng: np.random.Generator, hidden_s: float) -> Counter:
    faulty = with_swaps(sound, rng, round(seconds(sound)) + 2, (0.01, 3), hidden_s)
    seen = np.isfinite(faulty.positions_mm[..., 0])
    good = same(faulty.positions_mm, sound.positions_mm)
    right = same(repair_markers(faulty)[0].positions_mm, sound.positions_mm)
    swapped = ~good & same(faulty.positions_mm[:, None], sound.positions_mm[:, :, None]).any(axis=2)
    return Counter(
        swapped=swapped.sum(), mended=right[swapped].sum(), good=good[seen].sum(), moved=(good & ~right).sum()
    )


def gaps(sound: Markers, rng: np.random.Generator, length_s: float) -> Counter:
    count = round(0.03 * len(sound.names) * seconds(sound) / length_s) + 1
    faulty = with_gaps(sound, rng, count, (length_s, length_s))
    planted = np.isnan(faulty.positions_mm[..., 0]) & np.isfinite(sound.positions_mm[..., 0])
    splined = faulty.positions_mm.copy()
    for track in splined.swapaxes(0, 1):
        fill_by_spline(track, len(track))
    error, spline_error = (
        np.linalg.norm(positions - sound.positions_mm, axis=-1)[planted]
        for positions in (repair_markers(faulty)[0].positions_mm, splined)
    )
    filled = np.isfinite(error)
    return Counter(
        planted=planted.sum(),
        filled=filled.sum(),
        error=error[filled].sum(),
        spline=spline_error[filled].sum(),
    )


def labels(sound: Markers, rng: np.random.Generator, gaps_per_s: float, ghost_s: float) -> Counter:
    count = len(sound.names)
    sound = with_gaps(sound, rng, round(gaps_per_s * count * seconds(sound)), (0.01, 0.5))
    faulty = without_labels(sound, rng, 0.05, ghost_s)
    # A marker that is not in the first frame has no label to be found.
    wanted = np.isfinite(sound.positions_mm[..., 0]) & np.isfinite(sound.positions_mm[0, :, 0])

    def right(positions: np.ndarray) -> int:
        return same(positions[:, :count], sound.positions_mm)[wanted].sum()

    greedy = max(right(label_greedily(faulty, count, reach)) for reach in GREEDY_REACHES_MM)
    return Counter(wanted=wanted.sum(), right=right(repair_markers(faulty)[0].positions_mm), greedy=greedy)


def seconds(markers: Markers) -> float:
    return len(markers.positions_mm) / markers.rate_hz


def main(
    files: list[Path],
    rate: float | None = None,
    units: str | None = None,
    seeds: int = 5,
    first_seed: int = 0,
) -> None:
    for path in files:
        sound = read_markers(path, rate_hz=rate, units=units)
        print(path.name)

        def total(trial, *settings, sound=sound) -> Counter:
            rngs = map(np.random.default_rng, range(first_seed, first_seed + seeds))
            return sum((trial(sound, rng, *settings) for rng in rngs), Counter())

        for name, hidden_s in [("swaps", 0), ("swaps behind 0.1 s gaps", 0.1)]:
            n = total(swaps, hidden_s)
            print(
                f"  {name}: {n['mended'] / n['swapped']:.2%} of {n['swapped']:,} mended, "
                f"{n['moved'] / n['good']:.3%} of good samples moved"
            )
        for length_s in (0.25, 1, 4):
            if (n := total(gaps, length_s) if 4 * length_s < seconds(sound) else Counter())["filled"]:
                print(
                    f"  {length_s} s gaps: {n['filled'] / n['planted']:.1%} filled, "
                    f"to {n['error'] / n['filled']:.2f} mm; spline {n['spline'] / n['filled']:.2f} mm"
                )
        for name, *settings in [
            ("the take's own gaps", 0, 0.05),
            ("a gap every 2 s in each marker, ghosts up to 1 s", 0.5, 1),
        ]:
            n = total(labels, *settings)
            print(
                f"  labels, {name}: {n['right'] / n['wanted']:.2%} right; "
                f"greedy {n['greedy'] / n['wanted']:.2%}"
            )


if __name__ == "__main__":
    typer.run(main)
