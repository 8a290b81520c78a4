"""The skeleton that moves a hand: poses, forward kinematics, and a small solver for the inverse.

A pose is one vector, so that poses can be blended, smoothed and solved for alike. It always describes a right
hand. A left hand is that pose's image in the plane x = 0.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from barehand.studio.hand_shapes import ELBOW
from barehand_models.geometry.angles import across, unit
from barehand_models.geometry.skeleton import FINGER_JOINTS, TIPS, WRIST

Pose = Float[np.ndarray, "*batch 28"]
POSE_SIZE = 28
POSITION = slice(0, 3)  # of the wrist, in mm. The rest are degrees
PITCH, YAW, ROLL = 3, 4, 5  # about x, y and z: fingers up, fingers towards the thumb, thumb down
ARM_PITCH, ARM_YAW = 6, 7  # the forearm's, in the same senses and the same frame
BODY, DIGITS = slice(0, 8), slice(8, 28)  # for each digit: base flexion, base abduction, two more flexions

DIGIT_LOW = np.array([[-12, -22, -12, -25], *[[-30, -28, -4, -10]] * 4], float)
DIGIT_HIGH = np.array([[70, 68, 60, 80], *[[90, 30, 108, 80]] * 4], float)
POSE_BOUNDS = np.append(np.full(8, -np.inf), DIGIT_LOW), np.append(np.full(8, np.inf), DIGIT_HIGH)
_THUMB_ROLL_DEG, _THUMB_ROLL_PER_FLEXION = 50.0, 0.6  # the thumb turns to face the fingers as it drops


def digits(pose: Pose) -> Float[np.ndarray, "*batch 5 4"]:
    return pose[..., DIGITS].reshape(*pose.shape[:-1], 5, 4)


def with_digits(pose: Pose, angles: Float[np.ndarray, "*batch 5 4"]) -> Pose:
    flat = angles.reshape(*angles.shape[:-2], 20)
    return np.concatenate([np.broadcast_to(pose[..., BODY], (*flat.shape[:-1], 8)), flat], axis=-1)


def turn(axis: int, degrees: np.ndarray | float) -> Float[np.ndarray, "*batch 3 3"]:
    """Rotations about x, y or z."""
    radians, first, second = np.radians(degrees), (axis + 1) % 3, (axis + 2) % 3
    matrix = np.zeros((*np.shape(degrees), 3, 3))
    matrix[..., axis, axis] = 1
    matrix[..., first, first] = matrix[..., second, second] = np.cos(radians)
    matrix[..., second, first] = np.sin(radians)
    matrix[..., first, second] = -matrix[..., second, first]
    return matrix


def rest_frames(joints: Float[np.ndarray, "22 3"], thumb_back: np.ndarray) -> Float[np.ndarray, "22 3 3"]:
    """Each bone's axes, as columns: its hinge, its back, and its length towards the body."""
    z, back = np.zeros_like(joints), np.tile([0.0, 1.0, 0.0], (len(joints), 1))
    z[FINGER_JOINTS] = unit(-np.diff(joints[FINGER_JOINTS], axis=1))[:, [0, 1, 2, 2]]
    z[WRIST], z[ELBOW] = (0, 0, 1), unit(joints[ELBOW] - joints[WRIST])
    back[FINGER_JOINTS[0]] = thumb_back
    y = across(back, z)
    return np.stack([np.cross(y, z), y, z], axis=-1)


@dataclass(frozen=True)
class Rig:
    joints_mm: Float[np.ndarray, "22 3"]  # at rest, with the wrist at the origin
    frames: Float[np.ndarray, "22 3 3"]

    def forward(
        self, pose: Pose
    ) -> tuple[Float[np.ndarray, "*batch 22 3"], Float[np.ndarray, "*batch 22 3 3"]]:
        """Where each bone starts, and its axes."""
        angles = digits(pose)
        palm = turn(1, pose[..., YAW]) @ turn(0, pose[..., PITCH]) @ turn(2, pose[..., ROLL])
        starts = np.empty((*pose.shape[:-1], ELBOW + 1, 3))
        frames = np.empty((*starts.shape, 3))
        starts[:] = pose[..., None, POSITION]
        frames[..., WRIST, :, :] = palm
        frames[..., ELBOW, :, :] = (
            turn(1, pose[..., ARM_YAW]) @ turn(0, pose[..., ARM_PITCH]) @ turn(2, 0.8 * pose[..., ROLL])
        )
        frame = palm[..., None, :, :] @ turn(0, -angles[..., 0]) @ turn(1, angles[..., 1])
        frame[..., 0, :, :] @= turn(2, _THUMB_ROLL_DEG + _THUMB_ROLL_PER_FLEXION * angles[..., 0, 0])
        point = pose[..., None, POSITION] + self.joints_mm[FINGER_JOINTS[:, 0]] @ palm.mT
        lengths = np.linalg.norm(np.diff(self.joints_mm[FINGER_JOINTS], axis=1), axis=-1)
        for place, joints in enumerate(FINGER_JOINTS.T):
            if place in (1, 2):
                frame = frame @ turn(0, -angles[..., place + 1])
            starts[..., joints, :], frames[..., joints, :, :] = point, frame
            if place < 3:
                point = point - frame[..., 2] * lengths[:, place, None]
        return starts, frames

    def tips(self, pose: Pose) -> Float[np.ndarray, "*batch 5 3"]:
        return self.forward(pose)[0][..., TIPS, :]

    def reach(
        self, pose: Pose, targets_mm: Float[np.ndarray, "*batch 5 3"], care: tuple[float, ...] = (1, 1, 1)
    ) -> Pose:
        """Bend each digit as little as brings its tip to its target, with this care along each axis."""

        def misses(angles: np.ndarray) -> np.ndarray:
            return (self.tips(with_digits(pose, angles)) - targets_mm) * care

        stiffness = np.array([0.06, 0.06, 0.09, 0.13])
        return with_digits(pose, solve(misses, digits(pose), stiffness, (DIGIT_LOW, DIGIT_HIGH)))


def solve(
    errors: Callable[[np.ndarray], np.ndarray],
    start: np.ndarray,
    stiffness: np.ndarray,
    bounds: tuple[np.ndarray, np.ndarray] | None = None,
    steps: int = 6,
) -> np.ndarray:
    """Minimise |errors(x)|² + |stiffness (x - start)|² by Gauss-Newton, for a batch of small problems."""
    size, nudge = start.shape[-1], 1e-3
    nudges = (np.eye(size + 1, size, -1) * nudge).reshape(size + 1, *[1] * (start.ndim - 1), size)
    low, high = bounds or (-np.inf, np.inf)
    found = np.clip(start, low, high)
    for _ in range(steps):
        probes = errors(found + nudges)
        slopes = np.moveaxis(probes[1:] - probes[0], 0, -2) / nudge
        gradient = np.vecdot(slopes, probes[0][..., None, :]) + stiffness**2 * (found - start)
        # An unknown that presses on its bound is held there, so that the others make up for it.
        held = ((found <= low) & (gradient > 0)) | ((found >= high) & (gradient < 0))
        # Damping that grows with the error keeps a straight digit from thrashing at a target out of reach.
        damping = stiffness**2 + 0.02 * np.linalg.norm(probes[0], axis=-1, keepdims=True) + 1e6 * held
        change = np.linalg.solve(slopes @ slopes.mT + damping[..., None] * np.eye(size), gradient[..., None])
        found = np.clip(found - change[..., 0], low, high)
    return found
