"""How well a piece of track suits a label: costs in nats, negative where it suits better than a ghost would."""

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
# How far a marker strays from where its neighbours would carry it, in spacings: at once, each second, at most.
STRAY, STRAY_PER_S, MAX_STRAY = 0.06, 1.5, 0.5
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


def shape_cost(
    distances_mm: Float[np.ndarray, "*batch labels witnesses"],
    labels: np.ndarray,
    neighbours: Neighbours,
    lately_mm: Float[np.ndarray, "*batch labels witnesses"] | float = np.nan,
) -> Float[np.ndarray, "*batch labels"]:
    """From the distances to each label's tightest neighbours, which should be as usual, or as they were lately.

    Heavy tails forgive one wrong witness, and a looser second reading forgives a pose that is new to the take.
    """
    pairs = labels[:, None], neighbours.tightest[labels, :WITNESSES]
    slack, spacing = neighbours.slack_mm[pairs], neighbours.spacing_mm[labels, None]
    unusual = np.abs(distances_mm - neighbours.distance_mm[pairs])
    readings = [
        (unusual, slack),
        (
            np.fmin(unusual, np.abs(distances_mm - lately_mm)),
            NEW_POSE_SLACKS * slack + NEW_POSE_SPACINGS * spacing,
        ),
    ]
    # A distant marker may only have happened to keep still, so it has little say against a label.
    doubt = DOUBT * np.minimum(NEAR_SPACINGS * spacing / neighbours.distance_mm[pairs].clip(1), 1) ** 2
    costs = []
    for deviation, width in readings:
        sharpness = np.log1p(spacing / width)
        cost = np.minimum(2 * np.log1p((deviation / width) ** 2 / 3) - sharpness, doubt * sharpness)
        costs.append(WITNESS_WEIGHT * np.where(distances_mm * sharpness > 0, cost, 0).sum(axis=-1))
    return np.minimum(*costs)


def piece_costs(
    pieces: list[Piece], labels: np.ndarray, labelling: Labelling, neighbours: Neighbours, ends: np.ndarray
) -> Float[np.ndarray, "pieces labels"]:
    """`ends` is what `Labelling.seen_around` gave before these pieces were placed."""
    witnesses = neighbours.tightest[labels, :WITNESSES]
    columns = np.array([piece.column for piece in pieces])[:, None]
    probes = np.array(
        [piece.frames[np.arange(PROBES) * (len(piece.frames) - 1) // (PROBES - 1)] for piece in pieces]
    )
    own = labelling.points_mm[probes, columns]
    others = labelling.at(witnesses, probes[..., None, None])
    lately = np.where(ends[0] < 0, ends[1], ends[0])
    lately_mm = labelling.at(witnesses, lately[..., None]) - labelling.at(labels, lately)[:, :, None]
    lately_mm = np.where(lately[..., None] < 0, np.nan, np.linalg.norm(lately_mm, axis=-1))
    distances_mm = np.linalg.norm(others - own[:, :, None, None], axis=-1)
    shape = shape_cost(distances_mm, labels, neighbours, lately_mm[:, None])
    # Later probes may have few labelled witnesses yet, and should not water down the others.
    present = np.isfinite(others[..., 0]).sum(axis=-1)
    cost = shape.sum(axis=1) * present.max(axis=1) / np.maximum(present.sum(axis=1), 1)

    weights = neighbours.slack_mm[labels[:, None], witnesses] ** -2
    spacing = neighbours.spacing_mm[labels]
    for probe, seen in zip((0, -1), ends, strict=True):
        if (seen < 0).all():
            continue
        last, elapsed = labelling.at(labels, seen), probes[:, probe, None] - seen
        moved = others[:, probe] - labelling.at(witnesses, seen[..., None])
        share = np.isfinite(moved[..., 0]) * weights
        carried = np.vecmat(share, np.nan_to_num(moved)) / np.maximum(
            share.sum(axis=-1, keepdims=True), 1e-12
        )
        earlier = np.clip(seen - np.sign(elapsed), 0, len(labelling.points_mm) - 1)
        coasted = (last - labelling.at(labels, earlier)) * np.minimum(
            np.abs(elapsed), COASTING_S * labelling.rate_hz
        )[..., None]
        miss = np.fmin(*np.linalg.norm(own[:, probe, None] - last - np.array([carried, coasted]), axis=-1))
        stray = np.minimum(STRAY + STRAY_PER_S * np.abs(elapsed) / labelling.rate_hz, MAX_STRAY)
        cost += np.where(seen < 0, 0, 3 * np.log(stray) + 3.5 * np.log1p((miss / spacing / stray) ** 2 / 4))
    return cost
