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

    def last_seen(self, labels: np.ndarray, frames: np.ndarray, direction: int) -> np.ndarray:
        """For each frame and label, the nearest frame that way in which the label is seen, or -1."""
        nearest = np.full((len(frames), len(labels)), -1)
        memory = max(round(MEMORY_S * self.rate_hz), 1)
        for frame in set(frames.tolist()):
            low, high = (frame + 1, frame + 1 + memory) if direction > 0 else (max(frame - memory, 0), frame)
            seen = (self.source[labels, low:high] >= 0)[:, ::direction]
            if seen.size:
                nearest[frames == frame] = np.where(
                    seen.any(axis=1), frame + direction * (1 + seen.argmax(axis=1)), -1
                )
        return nearest


def shape_cost(
    distances_mm: Float[np.ndarray, "*batch labels witnesses"], labels: np.ndarray, neighbours: Neighbours
) -> Float[np.ndarray, "*batch labels"]:
    """From the distances to each label's tightest neighbours. Heavy tails forgive one wrong witness."""
    pairs = labels[:, None], neighbours.tightest[labels, :WITNESSES]
    slack = np.minimum(neighbours.slack_mm[pairs], 1e6)
    surprise = 2 * np.log1p(((distances_mm - neighbours.distance_mm[pairs]) / slack) ** 2 / 3)
    sharpness = np.log(1.5 + 0.7 * neighbours.spacing_mm[labels, None] / slack)
    return WITNESS_WEIGHT * np.where(distances_mm > 0, np.nan_to_num(surprise - sharpness), 0).sum(axis=-1)


def piece_costs(
    pieces: list[Piece], labels: np.ndarray, labelling: Labelling, neighbours: Neighbours, ends: np.ndarray
) -> Float[np.ndarray, "pieces labels"]:
    """`ends` (2 x pieces x labels) is where each label was last seen before each piece, and next seen after."""
    witnesses = neighbours.tightest[labels, :WITNESSES]
    columns = np.array([piece.column for piece in pieces])[:, None]
    probes = np.array(
        [piece.frames[np.arange(PROBES) * (len(piece.frames) - 1) // (PROBES - 1)] for piece in pieces]
    )
    own = labelling.points_mm[probes, columns]
    others = labelling.at(witnesses, probes[..., None, None])
    shape = shape_cost(np.linalg.norm(others - own[:, :, None, None], axis=-1), labels, neighbours)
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
