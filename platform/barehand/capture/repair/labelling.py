"""Gives each piece of track its label. Undoing swaps and labelling fragments are the same search."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Float
from scipy.optimize import linear_sum_assignment

from barehand.capture.repair.evidence import WITNESSES, Labelling, shape_cost
from barehand.capture.repair.neighbours import SAMPLE_FRAMES, Neighbours
from barehand.capture.repair.pieces import UNLABELLED, Piece, cut
from barehand.capture.repair.runs import spread
from barehand.capture.repair.search import Search

MIN_SAMPLES = 3  # fewer say too little; such points are picked up when gaps are filled
MAX_PASSES = 3
PLAIN_JUMP = 4
RUNS_ON_SPACINGS, UNDISPUTED_S = 0.3, 0.25
ONE_SWAP_S = 0.5  # swapped stretches closer than this are judged together
# Labels are checked at a take's start and go astray later, so a track's first label has extra votes.
FIRST_LABEL_SHARE, LAST_LABEL_SHARE = 0.35, 0.15


def label_points(
    points_mm: Float[np.ndarray, "frames columns 3"],
    labelled: Sequence[int],
    spare: Sequence[int],
    rate_hz: float,
) -> Labelling:
    """`labelled` are the labels' own columns, and `spare` those whose points may belong to any of them."""
    seen = np.isfinite(points_mm[:, labelled, 0]).T
    given = Labelling(points_mm, np.where(seen, np.array(labelled, np.int32)[:, None], np.int32(-1)), rate_hz)
    neighbours = given.neighbours()
    pieces = [
        Piece(column, frames, label)
        for label, column in enumerate(labelled)
        for frames in cut(points_mm[:, column], neighbours.spacing_mm[label], rate_hz)
    ] + [
        Piece(column, frames, UNLABELLED)
        for column in spare
        for frames in cut(points_mm[:, column], np.median(neighbours.spacing_mm), rate_hz)
        if len(frames) >= MIN_SAMPLES
    ]
    neighbours = _undisputed(given, pieces, neighbours).neighbours()
    mostly_unlabelled = 2 * seen.sum() < sum(len(piece.frames) for piece in pieces)
    result = given
    # Each pass leaves more and cleaner frames, from which the next learns the distances.
    for number in range(MAX_PASSES):
        search = Search(pieces, given, neighbours, learn=mostly_unlabelled and number == 0)
        previous, result = result, search.run(_soundest_frame(given, neighbours))
        # The search may follow two markers well under each other's names, which is no swap to undo.
        named = _named_by_vote(result, labelled)
        if not np.array_equal(named.source, result.source):
            result, neighbours = named, named.neighbours()
        _undo_unfounded_swaps(result, labelled, neighbours)
        if np.array_equal(result.source, previous.source):
            break
        neighbours = result.neighbours()
    return result


def _undisputed(given: Labelling, pieces: list[Piece], neighbours: Neighbours) -> Labelling:
    """Without the pieces that run on under another label, for each label that has enough others.

    A label that is seldom seen may spend most of its samples on a neighbour, and would learn its distances.
    """
    labelled = [piece for piece in pieces if piece.label != UNLABELLED]
    starting = defaultdict(list)
    for piece in labelled:
        starting[piece.frames[0]].append(piece)
    source, reach_mm = given.source.copy(), RUNS_ON_SPACINGS * neighbours.spacing_mm
    for piece in labelled:
        last = piece.frames[-1]
        for other in starting[last + 1]:
            step = given.points_mm[last + 1, other.column] - given.points_mm[last, piece.column]
            if other.label != piece.label and np.linalg.norm(step) < reach_mm[piece.label]:
                source[piece.label, piece.frames] = source[other.label, other.frames] = -1
    enough = (source >= 0).sum(axis=1, keepdims=True) >= UNDISPUTED_S * given.rate_hz
    return replace(given, source=np.where(enough, source, given.source))


def _named_by_vote(labelling: Labelling, labelled: Sequence[int]) -> Labelling:
    """Distances cannot tell which of two markers has which name; only the labels that they came with can."""
    votes = np.zeros((len(labelled), labelling.points_mm.shape[1]))
    for label, (columns, ballot) in enumerate(zip(labelling.source, votes, strict=True)):
        ballot[labelled[label]] = 1e-3  # settles ties
        if len(columns := columns[columns >= 0]):
            ballot += np.bincount(columns, minlength=len(ballot))
            ballot[columns[0]] += FIRST_LABEL_SHARE * len(columns)
            ballot[columns[-1]] += LAST_LABEL_SHARE * len(columns)
    _, tracks = linear_sum_assignment(votes[:, labelled].T, maximize=True)
    return replace(labelling, source=labelling.source[tracks])


def _soundest_frame(given: Labelling, neighbours: Neighbours) -> int:
    count = (given.source >= 0).sum(axis=0)
    frames = spread(np.flatnonzero(count >= 0.8 * count.max()), SAMPLE_FRAMES)
    return int(frames[_frame_costs(given, np.arange(len(given.source)), frames, neighbours).argmin()])


def _undo_unfounded_swaps(labelling: Labelling, labelled: Sequence[int], neighbours: Neighbours) -> None:
    """Continuity carries one wrong choice on, so a swap needs a plain jump or a better fit throughout."""
    source, label_of = labelling.source, {column: label for label, column in enumerate(labelled)}
    pairs = {
        (min(label, label_of[column]), max(label, label_of[column]))
        for label, columns in enumerate(source)
        for column in label_of.keys() & np.unique(columns[columns != labelled[label]]).tolist()
    }
    for first, second in sorted(pairs):
        pair = np.array([first, second])
        swapped = np.flatnonzero((source[first] == labelled[second]) | (source[second] == labelled[first]))
        for frames in np.split(
            swapped, np.flatnonzero(np.diff(swapped) > ONE_SWAP_S * labelling.rate_hz) + 1
        ):
            if not len(frames) or _is_plain_jump(labelling, pair, frames, neighbours):
                continue
            probes, kept = spread(frames, SAMPLE_FRAMES), source[np.ix_(pair, frames)]
            cost = _frame_costs(labelling, pair, probes, neighbours).sum()
            source[np.ix_(pair, frames)] = kept[::-1]
            if _frame_costs(labelling, pair, probes, neighbours).sum() >= cost:
                source[np.ix_(pair, frames)] = kept


def _is_plain_jump(
    labelling: Labelling, pair: np.ndarray, frames: np.ndarray, neighbours: Neighbours
) -> bool:
    """Whether, at either end of `frames`, the two markers would otherwise leap to each other's place."""
    ends = np.clip([frames[0] - 1, frames[-1] + 1], 0, len(labelling.points_mm) - 1)
    outside, inside = labelling.at(pair, ends[:, None]), labelling.at(pair, frames[[0, -1], None])
    step, leap = (np.linalg.norm(outside - at, axis=-1) for at in (inside, inside[:, ::-1]))
    leap = np.where(np.isnan(leap), neighbours.spacing_mm[pair], leap)  # one of the two may be hidden
    return bool(((ends != frames[[0, -1]]) & (np.nansum(leap - PLAIN_JUMP * step, axis=1) > 0)).any())


def _frame_costs(
    labelling: Labelling, labels: np.ndarray, frames: np.ndarray, neighbours: Neighbours
) -> np.ndarray:
    sample = labelling.sample(frames)
    offsets = sample[:, neighbours.tightest[labels, :WITNESSES]] - sample[:, labels, None]
    return shape_cost(np.linalg.norm(offsets, axis=-1), labels, neighbours).sum(axis=1)
