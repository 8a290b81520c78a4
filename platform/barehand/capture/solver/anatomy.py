"""An average adult right hand, and how far people and marker placements stray from it.

The origin is the wrist joint; x points to the little finger's side, y to the fingers, z out of the back.
Sizes are round figures for a hand about 185 mm long. They are starting values, which each take refines.
"""

from typing import NamedTuple

import numpy as np

BASES_MM = np.array([[-21, 22, -7], [-22, 84, 0], [0, 85, 2], [18, 79, 0], [35, 71, -4]], float)
BASE_SD_MM = np.array([3, 4, 2.5])
# The last bone ends under the middle of the nail.
LENGTHS_MM = np.array([[42, 33, 21], [43, 25, 17], [47, 29, 18], [44, 28, 18], [35, 20, 16]], float)
LENGTH_SD_MM = 2.5
# From a finger's axis to the skin of its back, at its four joints.
THICKNESS_MM = np.array(
    [[13, 11, 8.5, 7], [11.5, 8.5, 6.5, 5.5], [11.5, 8.5, 6.5, 5.5], [11, 8, 6, 5], [10, 7, 5.5, 4.5]]
)
WRIST_HALF_WIDTH_MM, WRIST_HALF_THICKNESS_MM = 32, 20
# Where the skin is, and how far off a marker may be stuck.
PALM_PLACES_MM: dict[str, tuple[list[float], list[float]]] = {
    "wrist_radial": ([-20, 0, 16], [1, 1, 3]),
    "wrist_ulnar": ([20, 0, 16], [1, 1, 3]),
    "wrist_back": ([0, 25, 17], [4, 5, 3]),
    "hand_radial": ([-16, 50, 14], [4, 8, 2.5]),
    "hand_ulnar": ([20, 45, 12], [4, 8, 2.5]),
    "hand": ([0, 45, 15], [20, 20, 6]),
}
FINGER_PLACE_SD_MM = np.array([1.2, 2, 1.2])
# Shares by which the whole hand, each finger's length and the thickness of all vary together.
SIZE_SD, FINGER_SD, THICKNESS_SD = 0.1, 0.04, 0.12
# The last joint of a finger bends with the one before it: they share a tendon.
DIP_PER_PIP = 0.6


class Hinge(NamedTuple):
    parent: int  # -1 for the first
    axis: int
    sign: int
    rest_deg: float
    rest_sd_deg: float  # between people and takes
    motion_sd_deg: float  # within a take


X, Y, Z = 0, 1, 2
PALM_HINGE, WRIST_SKIN_HINGE = 2, 4
# The hinges that carry each finger's three bones.
BONE_HINGES = 7 + 5 * np.arange(5)[:, None] + np.arange(3)


def _hinges() -> list[Hinge]:
    palm = [Hinge(axis - 1, axis, 1, 0, 90, 90) for axis in (X, Y, Z)]
    # The wrist's skin follows the forearm in part.
    hinges = [*palm, Hinge(PALM_HINGE, X, 1, 0, 5, 10), Hinge(PALM_HINGE + 1, Z, 1, 0, 3, 6)]
    thumb = [
        (Z, 1, 35, 15, 20),
        (X, -1, 20, 15, 20),
        (Y, -1, 50, 15, 10),
        (X, -1, 15, 15, 20),
        (X, -1, 15, 15, 30),
    ]
    fingers = [
        [
            (X, -1, 25, 25, 30),
            (Z, 1, splay, 10, 15),
            (Y, -1, roll, 6, 4),
            (X, -1, 35, 25, 30),
            (X, -1, 0, 10, 15),
        ]
        for splay, roll in [(5, 3), (0, 0), (-4, -4), (-10, -8)]
    ]
    for chain in [thumb, *fingers]:
        for link, hinge in enumerate(chain):
            hinges.append(Hinge(len(hinges) - 1 if link else PALM_HINGE, *hinge))
    return hinges


HINGES = _hinges()
