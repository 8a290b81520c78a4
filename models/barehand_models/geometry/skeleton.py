"""The 21 joints: the wrist, then thumb to little finger, each from base to tip."""

from typing import Literal

import numpy as np
from jaxtyping import Float

Side = Literal["left", "right"]
SIDES: tuple[Side, Side] = ("left", "right")

JOINT_COUNT = 21
WRIST = 0
FINGERS = ("thumb", "index", "middle", "ring", "little")
FINGER_JOINTS = np.arange(1, JOINT_COUNT).reshape(5, 4)
TIPS = FINGER_JOINTS[:, 3]
INDEX_MCP, MIDDLE_MCP, MIDDLE_PIP, LITTLE_MCP = 5, 9, 10, 17
# Bone i ends at joint i + 1.
BONES = np.array([(WRIST if joint % 4 == 1 else joint - 1, joint) for joint in range(1, JOINT_COUNT)])

# How a marker's or a joint's position came about.
MISSING, MEASURED, FILLED = 0, 1, 2


def bone_lengths(joints: Float[np.ndarray, "*batch 21 3"]) -> Float[np.ndarray, "*batch 20"]:
    return np.linalg.norm(joints[..., BONES[:, 1], :] - joints[..., BONES[:, 0], :], axis=-1)


def from_wrist(joints: Float[np.ndarray, "*batch 21 3"]) -> Float[np.ndarray, "*batch 21 3"]:
    return joints - joints[..., WRIST : WRIST + 1, :]
