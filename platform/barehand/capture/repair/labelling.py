"""Gives each piece of track its label. Undoing swaps and labelling fragments are the same search.

It starts at the frame whose labels look soundest and works outwards. Wherever pieces begin, they share out the
labels that are free there, by how each continues a label's path and keeps its distances to the other markers.
"""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from jaxtyping import Float
from scipy.optimize import linear_sum_assignment

from barehand.capture.repair.evidence import WITNESSES, Labelling, piece_costs, shape_cost
from barehand.capture.repair.neighbours import SAMPLE_FRAMES, Neighbours
from barehand.capture.repair.pieces import UNLABELLED, Piece, cut
from barehand.capture.repair.runs import spread

OWN_LABEL_BONUS = 4
# A piece is left without a label if none costs less than this.
GHOST_COST, LABELLED_GHOST_COST, NEVER = -3, 8, 1e4
BRIEF_S = 0.2  # a labelled piece that lasts longer is never taken for a ghost
MIN_SAMPLES = 3  # less says too little; such points are picked up when gaps are filled
ROUNDS = 3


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
    anchor = _soundest_frame(given, neighbours)
    mostly_labelled = 2 * seen.sum() > sum(len(piece.frames) for piece in pieces)
    result = _Search(given, neighbours, learn=not mostly_labelled).run(pieces, anchor)
    if np.array_equal(result.source, given.source):
        return result
    # The distances are now known from far more, and far cleaner, frames.
    return _Search(given, result.neighbours(), learn=False).run(pieces, anchor)


def _soundest_frame(given: Labelling, neighbours: Neighbours) -> int:
    count = (given.source >= 0).sum(axis=0)
    frames = spread(np.flatnonzero(count >= 0.8 * count.max()), SAMPLE_FRAMES)
    sample = given.sample(frames)
    distances = np.linalg.norm(sample[:, neighbours.tightest[:, :WITNESSES]] - sample[:, :, None], axis=-1)
    return int(frames[shape_cost(distances, np.arange(len(given.source)), neighbours).sum(axis=1).argmin()])


class _Search:
    def __init__(self, given: Labelling, neighbours: Neighbours, learn: bool) -> None:
        self.labelling = Labelling(given.points_mm, np.full_like(given.source, -1), given.rate_hz)
        self.neighbours = neighbours
        self.placed, self.relearn_at = 0, 0.0 if learn else np.inf

    def run(self, pieces: list[Piece], anchor: int) -> Labelling:
        # Long pieces go first, so that a passing ghost cannot take a label from under one.
        first = [piece for piece in pieces if piece.label != UNLABELLED or not self._is_brief(piece)]
        left = [piece for piece in pieces if piece.label == UNLABELLED and self._is_brief(piece)]
        left += self._sweep(first, anchor)
        self._sweep(left, anchor)
        return self.labelling

    def _is_brief(self, piece: Piece) -> bool:
        return len(piece.frames) < BRIEF_S * self.labelling.rate_hz

    def _sweep(self, pieces: list[Piece], anchor: int) -> list[Piece]:
        """Returns the pieces that found no label."""

        def meeting(piece: Piece) -> tuple[int, int]:
            frame = int(np.clip(anchor, piece.frames[0], piece.frames[-1]))
            return abs(frame - anchor), frame

        left = []
        for (_, frame), group in groupby(sorted(pieces, key=meeting), key=meeting):
            left += self._share_out(list(group), at_anchor=frame == anchor)
            if self.placed > self.relearn_at:
                self.neighbours, self.relearn_at = self.labelling.neighbours(), 1.3 * self.placed
        return left

    def _share_out(self, pieces: list[Piece], at_anchor: bool) -> list[Piece]:
        source = self.labelling.source
        free = np.array([self._free_labels(piece) for piece in pieces])
        labels = np.flatnonzero(free.any(axis=0))
        if not len(labels):
            return pieces
        is_own = np.array([piece.label for piece in pieces])[:, None] == labels
        fixed_cost = np.where(free[:, labels], -OWN_LABEL_BONUS * is_own, 2 * NEVER)
        no_label = np.full((len(pieces), len(pieces)), 2 * NEVER)
        np.fill_diagonal(no_label, [self._ghost_cost(piece) for piece in pieces])
        ends = np.array(
            [
                self.labelling.last_seen(labels, np.array([piece.frames[end] for piece in pieces]), direction)
                for end, direction in [(0, -1), (-1, 1)]
            ]
        )
        # Pieces that begin together are each other's witnesses, so a choice is tried and then revised.
        choice: dict[int, int] = {}
        proposal = dict(np.argwhere(is_own & free[:, labels]).tolist()) if at_anchor else {}
        for _ in range(ROUNDS if len(pieces) > 1 else 1):
            choice = self._place(pieces, labels, choice, proposal)
            cost = piece_costs(pieces, labels, self.labelling, self.neighbours, ends) + fixed_cost
            _, columns = linear_sum_assignment(np.hstack([cost, no_label]))
            proposal = {
                index: column for index, column in enumerate(columns.tolist()) if column < len(labels)
            }
            if proposal == choice:
                break
        choice = self._place(pieces, labels, choice, proposal)
        self.placed += sum(len(pieces[index].frames) for index in choice)
        return [piece for index, piece in enumerate(pieces) if index not in choice]

    def _free_labels(self, piece: Piece) -> np.ndarray:
        source = self.labelling.source
        free = (source[:, piece.frames[0]] < 0) & (source[:, piece.frames[-1]] < 0)
        free[free] = (source[np.ix_(free, piece.frames)] < 0).all(axis=1)
        return free

    def _ghost_cost(self, piece: Piece) -> float:
        if piece.label == UNLABELLED:
            return GHOST_COST
        return LABELLED_GHOST_COST if self._is_brief(piece) else NEVER

    def _place(
        self, pieces: list[Piece], labels: np.ndarray, old: dict[int, int], new: dict[int, int]
    ) -> dict[int, int]:
        for index, label in old.items():
            self.labelling.source[labels[label], pieces[index].frames] = -1
        for index, label in new.items():
            self.labelling.source[labels[label], pieces[index].frames] = pieces[index].column
        return new
