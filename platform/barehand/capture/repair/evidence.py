"""How well a piece of track suits a label, in nats: negative where it suits better than a ghost would."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from barehand.capture.repair.neighbours import SAMPLE_FRAMES, Neighbours, find_neighbours
from barehand.capture.repair.pieces import Piece
from barehand.capture.repair.runs import spread

WITNESSES = 8
WITNESS_WEIGHT = 0.6  # their distances are far from independent
PROBES = 8
MEMORY_S = 5
# How far a marker strays from its expected path, in spacings.
STRAY, STRAY_PER_S, STRAY_PER_TRAVEL, MAX_STRAY = 0.06, 1.5, 0.4, 0.5
COASTING_S = 0.05
NEW_POSE_SLACKS, NEW_POSE_SPACINGS = 2, 0.04
# A witness can count against a label this much more than for it, if it is within so many spacings.
DOUBT, NEAR_SPACINGS = 1.5, 2


@dataclass
class Labelling:
    points_mm: Float[np.ndarray, "frames columns 3"]
    source: Int[np.ndarray, "labels frames"]  # the column that holds each label's sample, or -1
    rate_hz: float

    def at(self, labels: np.ndarray, frames: np.ndarray) -> np.ndarray:
        """Positions, with `labels` and `frames` broadcast together."""
        columns = self.source[labels, frames]
        return np.where(columns[..., None] < 0, np.nan, self.points_mm[frames, columns])

    def sample(self, frames: np.ndarray) -> Float[np.ndarray, "frames labels 3"]:
        return self.at(np.arange(len(self.source)), frames[:, None])

    def neighbours(self) -> Neighbours:
        count = (self.source >= 0).sum(axis=0)
        rows = spread(np.flatnonzero(count >= count.max() / 3), SAMPLE_FRAMES)
        # A marker that is seldom seen needs frames of its own.
        rare = np.flatnonzero((self.source[:, rows] >= 0).mean(axis=1) < 0.1)
        own = [spread(np.flatnonzero(self.source[label] >= 0), SAMPLE_FRAMES // 20) for label in rare]
        return find_neighbours(
            self.sample(spread(np.unique(np.concatenate([rows, *own])), 3 * SAMPLE_FRAMES))
        )

    def seen_around(self, labels: np.ndarray, pieces: list[Piece]) -> Int[np.ndarray, "2 pieces labels"]:
        """The frames in which each label was last seen before each piece and next seen after it, or -1."""
        nearest = np.full((2, len(pieces), len(labels)), -1)
        memory = max(round(MEMORY_S * self.rate_hz), 1)
        for row, piece in enumerate(pieces):
            first, last = piece.frames[0], piece.frames[-1]
            before = self.source[labels, max(first - memory, 0) : first][:, ::-1] >= 0
            after = self.source[labels, last + 1 : last + 1 + memory] >= 0
            for end, (seen, frame, direction) in enumerate([(before, first, -1), (after, last, 1)]):
                if seen.size:
                    nearest[end, row] = np.where(
                        seen.any(axis=1), frame + direction * (1 + seen.argmax(axis=1)), -1
                    )
        return nearest


def piece_costs(
    pieces: list[Piece], labels: np.ndarray, labelling: Labelling, neighbours: Neighbours, ends: np.ndarray
) -> Float[np.ndarray, "pieces labels"]:
    """`ends` is what `Labelling.seen_around` gave before these pieces were placed."""
    witnesses = neighbours.tightest[labels, :WITNESSES]
    evenly = np.linspace(0, 1, PROBES)
    probes = np.array([piece.frames[(evenly * (len(piece.frames) - 1)).astype(int)] for piece in pieces])
    own = labelling.points_mm[probes, [[piece.column] for piece in pieces]]
    others = labelling.at(witnesses, probes[..., None, None])
    lately = np.where(ends[0] < 0, ends[1], ends[0])
    lately_mm = labelling.at(witnesses, lately[..., None]) - labelling.at(labels, lately)[:, :, None]
    lately_mm = np.where(lately[..., None] < 0, np.nan, np.linalg.norm(lately_mm, axis=-1))
    distances_mm = np.linalg.norm(others - own[:, :, None, None], axis=-1)
    shape = shape_cost(distances_mm, labels, neighbours, lately_mm[:, None])
    # Later probes may have few labelled witnesses yet, and should not water down the others.
    present = np.isfinite(others[..., 0]).sum(axis=-1)
    cost = shape.sum(axis=1) * present.max(axis=1) / np.maximum(present.sum(axis=1), 1)
    for end, seen in zip((0, -1), ends, strict=True):
        if (seen >= 0).any():
            cost += _path_cost(own[:, end], probes[:, end], labels, seen, labelling, neighbours)
    return cost


def shape_cost(
    distances_mm: Float[np.ndarray, "*batch labels witnesses"],
    labels: np.ndarray,
    neighbours: Neighbours,
    lately_mm: Float[np.ndarray, "*batch labels witnesses"] | float = np.nan,
) -> Float[np.ndarray, "*batch labels"]:
    """The distances to each label's tightest neighbours should be as usual, or as they were lately.

    Heavy tails forgive one wrong witness, and a looser second reading forgives a pose new to the take.
    """
    pairs = labels[:, None], neighbours.tightest[labels, :WITNESSES]
    slack, spacing = neighbours.slack_mm[pairs], neighbours.spacing_mm[labels, None]
    # A distant marker may only have happened to keep still, so it has little say against a label.
    doubt = DOUBT * np.minimum(NEAR_SPACINGS * spacing / neighbours.distance_mm[pairs].clip(1), 1) ** 2

    def reading(deviation: np.ndarray, width: np.ndarray) -> np.ndarray:
        sharpness = np.log1p(spacing / width)
        cost = np.minimum(2 * np.log1p((deviation / width) ** 2 / 3) - sharpness, doubt * sharpness)
        return WITNESS_WEIGHT * np.where(distances_mm * sharpness > 0, cost, 0).sum(axis=-1)

    unusual = np.abs(distances_mm - neighbours.distance_mm[pairs])
    new = np.fmin(unusual, np.abs(distances_mm - lately_mm))
    return np.minimum(
        reading(unusual, slack), reading(new, NEW_POSE_SLACKS * slack + NEW_POSE_SPACINGS * spacing)
    )


def _path_cost(
    points_mm: Float[np.ndarray, "pieces 3"],
    frames: Int[np.ndarray, " pieces"],
    labels: np.ndarray,
    seen: Int[np.ndarray, "pieces labels"],
    labelling: Labelling,
    neighbours: Neighbours,
) -> Float[np.ndarray, "pieces labels"]:
    """From where it was `seen`, a label should have been carried by its neighbours or coasted on."""
    witnesses, spacing = neighbours.tightest[labels, :WITNESSES], neighbours.spacing_mm[labels]
    moved = labelling.at(witnesses, frames[:, None, None]) - labelling.at(witnesses, seen[..., None])
    share = np.isfinite(moved[..., 0]) * neighbours.slack_mm[labels[:, None], witnesses] ** -2
    carried = np.vecmat(share / share.sum(axis=-1, keepdims=True).clip(1e-12), np.nan_to_num(moved))

    last, elapsed = labelling.at(labels, seen), frames[:, None] - seen
    earlier = np.clip(seen - np.sign(elapsed), 0, len(labelling.points_mm) - 1)
    coasting = np.minimum(np.abs(elapsed), COASTING_S * labelling.rate_hz)
    coasted = np.nan_to_num(last - labelling.at(labels, earlier)) * coasting[..., None]

    miss = np.linalg.norm(points_mm[:, None] - last - np.array([carried, coasted]), axis=-1).min(axis=0)
    stray = np.minimum(STRAY + STRAY_PER_S * np.abs(elapsed) / labelling.rate_hz, MAX_STRAY)
    stray = np.hypot(stray, STRAY_PER_TRAVEL * np.linalg.norm(coasted, axis=-1) / spacing)
    return np.where(seen < 0, 0, 3 * np.log(stray) + 3.5 * np.log1p((miss / spacing / stray) ** 2 / 4))
