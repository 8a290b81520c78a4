"""Natural poses of a hand that holds nothing."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from barehand.studio import rig
from barehand.studio.hand import Hand
from barehand_models.geometry.skeleton import FINGER_JOINTS

_FIST_DEG = np.array([78, 0, 98, 58])
_FAN = np.array([0.65, 0.05, -0.5, -1.2])  # how each finger takes part in spreading the hand
# Which of the four fingers stay out in common signs.
_SIGNS = np.array(
    [(1, 0, 0, 0), (1, 1, 0, 0), (1, 1, 1, 0), (0, 0, 0, 0), (0, 0, 0, 1), (1, 0, 0, 1), (0, 1, 1, 1)]
)
_THUMBS_DEG = np.array(
    [
        (4, 50, -4, -12),
        (14, 38, 8, 6),
        (8, 18, 8, 8),
        (45, 32, 8, 12),
        (36, 8, 32, 40),
        (26, 24, 18, 30),
        (42, 20, 30, 35),
    ]
)


def endless_gestures(hand: Hand, rng: np.random.Generator) -> Iterator[rig.Pose]:
    """Poses with the wrist at the origin and the hand upright, in which no finger passes through another."""
    while True:
        poses = _candidates(hand, 48, rng)
        yield from poses[_clear(hand, poses)]


def _candidates(hand: Hand, count: int, rng: np.random.Generator) -> rig.Pose:
    kind = rng.choice(["open", "grasp", "sign", "free", "pinch"], count, p=(0.2, 0.25, 0.27, 0.13, 0.15))[
        :, None
    ]
    out = np.where(rng.random((count, 1)) < 0.8, rng.choice(_SIGNS, count), rng.integers(2, size=(count, 4)))
    # The little finger tends to curl most.
    cascade = rng.normal(0.03, 0.06, (count, 1)) * (-1.5, -0.5, 0.5, 1.5)
    curl = np.select(
        [kind == "open", kind == "sign", kind == "free"],
        [
            rng.uniform(-0.05, 0.2, (count, 1)),
            (1 - out) * rng.uniform(0.75, 1.05, (count, 1)),
            rng.random((count, 4)),
        ],
        rng.uniform(0.1, np.where(kind == "pinch", 0.5, 0.9)) + cascade,
    )
    curl = curl + rng.normal(0, 0.04, curl.shape)
    fingers = curl[..., None] * _FIST_DEG
    # A hand can bend mostly at the knuckles, like a roof, or mostly beyond them, like a claw.
    roof = rng.normal(0, 1, (count, 1)) * (0.25 + np.sin(np.pi * curl.clip(0, 1)))
    fingers += roof[..., None] * (14, 0, -12, -8) + rng.normal(0, (4, 0, 4, 4), fingers.shape)
    # Tendons that neighbours share keep one knuckle from bending alone.
    neighbours = np.pad(fingers[..., 0], ((0, 0), (1, 1)), mode="edge")
    fingers[..., 0] += 0.12 * np.diff(neighbours, 2)
    spread = (
        rng.uniform(-2, 20, (count, 1)) * _FAN + rng.normal(0, 2, curl.shape) + rng.normal(0, 3, (count, 1))
    )
    fingers[..., 1] = spread * np.cos(np.radians(fingers[..., 0])) - 2.5 * curl * _FAN
    thumbs = rng.choice(_THUMBS_DEG, count) + rng.normal(0, (7, 7, 7, 11), (count, 4))
    angles = np.concatenate([thumbs[:, None], fingers], axis=1).clip(rig.DIGIT_LOW, rig.DIGIT_HIGH)

    poses = rig.with_digits(np.zeros(rig.POSE_SIZE), angles)
    poses[:, rig.ARM_PITCH] = rng.normal(-8, 20, count).clip(-55, 50)
    poses[:, rig.ARM_YAW] = rng.normal(3, 10, count).clip(-18, 28)
    pinching = np.flatnonzero(kind == "pinch")
    poses[pinching] = _pinched(hand, poses[pinching], rng)
    return poses


def _pinched(hand: Hand, poses: rig.Pose, rng: np.random.Generator) -> rig.Pose:
    """The thumb and one finger meet, or nearly."""
    each, partner = np.arange(len(poses)), rng.choice([1, 1, 1, 2, 2, 3, 4], len(poses))
    angles = rig.digits(poses).copy()
    angles[:, 0] = (42, 18, 14, 18)
    angles[each, partner] = rng.normal((45, 0, 45, 22), (8, 0, 10, 6), (len(poses), 4))
    poses = rig.with_digits(poses, angles)
    tips = hand.rig.tips(poses)
    apart = tips[each, partner] - tips[:, 0]
    closing = apart * (
        1 - rng.uniform(14, 28, (len(poses), 1)) / np.linalg.norm(apart, axis=-1, keepdims=True)
    )
    tips[:, 0] += 0.7 * closing
    tips[each, partner] -= 0.3 * closing
    return hand.rig.reach(poses, tips)


def _clear(hand: Hand, poses: rig.Pose) -> np.ndarray:
    """Whether the digits keep out of each other, allowing for flesh that gives."""
    halfway = (
        np.array([(2, 2, 0, 0), (0, 4, 0, 0), (0, 2, 2, 0), (0, 0, 4, 0), (0, 0, 2, 2), (0, 0, 0, 4)]) / 4
    )
    beads = halfway @ hand.joints(poses)[:, FINGER_JOINTS]
    radii = hand.pads_mm[FINGER_JOINTS] @ halfway.T
    first, second = np.array(list(combinations(range(5), 2))).T
    distances = np.linalg.norm(beads[:, first, :, None] - beads[:, second, None], axis=-1)
    return (distances > 0.7 * (radii[first, :, None] + radii[second, None])).all(axis=(1, 2, 3))
