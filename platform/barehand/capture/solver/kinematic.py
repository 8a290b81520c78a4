"""The kinematic fit: one shape for the take, then a pose for each frame, by batched Gauss-Newton."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from barehand.capture.repair.runs import spread
from barehand.capture.solver.hand import FlatHand, MarkedHand, SolvedHand
from barehand.capture.solver.model import POSE_SIZE, RESTS, HandModel, hinge_frames, placed, turned
from barehand.capture.solver.prior import COUPLING, MOTION_SD, ShapePrior, resting_pose, shape_prior
from barehand_models.geometry.kinematics import RigidMotion, fit_rigid
from barehand_models.geometry.skeleton import FILLED, FINGER_JOINTS, JOINT_COUNT, MEASURED, MISSING

MARKER_SD_MM = 1.0  # mostly the skin's sliding
OUTLIER_MM = 3.0
SHAPE_FRAMES, SHAPE_STEPS = 40, 8
# Skin slides the same way each time a pose returns, so the frames are worth fewer independent ones.
INDEPENDENT_FRAMES = 15
MAX_STEPS, MAX_STEP_RAD, SETTLED_RAD = 15, 0.5, 0.04
STRIDES = (16, 4, 1)  # each pass starts from the poses of the sparser one before it
BLOCK, BATCH = 4096, 256  # frames in memory, and in the processor's cache

_PRIOR = COUPLING / MOTION_SD[:, None]
_PRIOR_HESSIAN = _PRIOR.T @ _PRIOR + 1e-6 * np.eye(POSE_SIZE)


def solve_kinematic(hand: MarkedHand, flat: FlatHand | None) -> SolvedHand:
    model = HandModel(hand)
    seen = hand.state != MISSING
    solvable = np.flatnonzero((seen[:, hand.on_palm].sum(axis=1) >= 2) & (seen.sum(axis=1) >= 5))
    joints = np.full((len(seen), JOINT_COUNT, 3), np.nan)
    residual = np.full(seen.shape, np.nan)
    if len(solvable):
        sample = hand.positions_mm[spread(solvable, 10 * SHAPE_FRAMES)]
        shape = _fit_shape(model, hand, shape_prior(model, hand, flat), sample)
        for rows in _batches(solvable, BLOCK):
            motion = _rough_motion(model, hand, shape, hand.positions_mm[rows])
            markers = motion.undo(hand.positions_mm[rows])
            pose = _track(model, shape, markers)
            points = placed(np.concatenate([model.joint_basis, model.marker_basis]) @ shape, pose)
            joints[rows] = motion.apply(points[:, :JOINT_COUNT])
            residual[rows] = np.linalg.norm(points[:, JOINT_COUNT:] - markers, axis=-1)
    state = np.where(np.isnan(joints[..., 0]), MISSING, _joint_state(hand)).astype(np.uint8)
    joints[state == MISSING] = np.nan
    return SolvedHand(joints, state, residual)


def _joint_state(hand: MarkedHand) -> np.ndarray:
    """Measured beside a measured marker; filled where markers further out, or the tendon, fix the joint."""
    measured, seen = hand.state == MEASURED, hand.state != MISSING
    state = np.empty((len(seen), JOINT_COUNT), np.uint8)
    state[:] = np.where(measured[:, hand.on_palm].sum(axis=1) >= 3, MEASURED, FILLED)[:, None]
    for finger, joints in enumerate(FINGER_JOINTS):
        own = hand.finger == finger
        for along, joint in enumerate(joints[1:], 1):
            beside = measured[:, own & (np.abs(hand.along - along) <= 0.5)].any(axis=1)
            fixed = seen[:, own & (hand.along >= min(along, 2 if finger else 3) - 0.5)].any(axis=1)
            state[:, joint] = np.where(beside, MEASURED, np.where(fixed, FILLED, MISSING))
    return state


def _rough_motion(model: HandModel, hand: MarkedHand, shape: np.ndarray, markers: np.ndarray) -> RigidMotion:
    """Brings the palm near its place, so that the fit's angles stay small however the hand is turned."""
    resting = placed(model.marker_basis @ shape, resting_pose(shape))[0]
    return fit_rigid(resting, markers, np.where(hand.on_palm, 1, 0.2 * 0.2**hand.along))


class _Linearised(NamedTuple):
    """The normal equations of each frame's pose, and the parts of them that the shape's fit reuses."""

    hessian: Float[np.ndarray, "frames pose pose"]
    gradient: Float[np.ndarray, "frames pose"]
    jacobian: Float[np.ndarray, "frames pose coordinates"]
    misfit: Float[np.ndarray, "frames coordinates"]
    strain: Float[np.ndarray, "frames hinges"]
    weights: Float[np.ndarray, "frames markers"]


def _linearise(
    model: HandModel, shape: np.ndarray, vectors: np.ndarray, pose: np.ndarray, markers: np.ndarray
) -> _Linearised:
    frames = hinge_frames(pose)
    misfit = markers - pose[:, None, :3] - turned(vectors, frames).transpose(2, 0, 1)
    missing = np.isnan(misfit[..., 0])
    misfit[missing] = 0
    weights = ~missing / MARKER_SD_MM / np.sqrt(np.sqrt(1 + np.vecdot(misfit, misfit) / OUTLIER_MM**2))
    misfit = (misfit * weights[..., None]).reshape(len(pose), -1)
    jacobian = model.pose_jacobian(vectors, frames, weights)
    strain = shape[RESTS] / MOTION_SD - pose @ _PRIOR.T
    hessian = jacobian @ jacobian.mT
    hessian += _PRIOR_HESSIAN
    return _Linearised(
        hessian, np.matvec(jacobian, misfit) + strain @ _PRIOR, jacobian, misfit, strain, weights
    )


def _limited(step: Float[np.ndarray, "frames pose"]) -> Float[np.ndarray, "frames pose"]:
    return step / np.maximum(np.abs(step[:, 3:]).max(axis=1, keepdims=True) / MAX_STEP_RAD, 1)


def _fit_poses(model: HandModel, shape: np.ndarray, start: np.ndarray, markers: np.ndarray) -> np.ndarray:
    vectors = model.marker_basis @ shape
    pose = np.broadcast_to(start, (len(markers), POSE_SIZE)).copy()
    moving = np.ones(len(pose), bool)
    for _ in range(MAX_STEPS):
        for rows in _batches(np.flatnonzero(moving), BATCH):
            system = _linearise(model, shape, vectors, pose[rows], markers[rows])
            step = _limited(np.linalg.solve(system.hessian, system.gradient[..., None])[..., 0])
            pose[rows] += step
            moving[rows] = np.abs(step[:, 3:]).max(axis=1) > SETTLED_RAD
    return pose


def _track(model: HandModel, shape: np.ndarray, markers: np.ndarray) -> np.ndarray:
    known, pose = np.array([0]), resting_pose(shape)
    for stride in STRIDES:
        rows = np.arange(0, len(markers), stride)
        start = np.column_stack([np.interp(rows, known, values) for values in pose.T])
        known, pose = rows, _fit_poses(model, shape, start, markers[rows])
    return pose


def _fit_shape(model: HandModel, hand: MarkedHand, prior: ShapePrior, sample: np.ndarray) -> np.ndarray:
    """Fits shape and poses together; each frame's pose is eliminated from the step (the Schur complement)."""
    shape = prior.mean.copy()
    markers = _most_varied(_rough_motion(model, hand, shape, sample).undo(sample), SHAPE_FRAMES)
    pose = _fit_poses(model, shape, resting_pose(shape), markers)
    worth = min(INDEPENDENT_FRAMES / len(markers), 1)
    strain_jacobian = -np.eye(model.shape_size)[RESTS] / MOTION_SD[:, None]
    for _ in range(SHAPE_STEPS):
        system = _linearise(model, shape, model.marker_basis @ shape, pose, markers)
        jacobian = model.shape_jacobian(hinge_frames(pose), system.weights)
        shared = system.jacobian @ jacobian + _PRIOR.T @ strain_jacobian
        inverse = np.linalg.inv(system.hessian)
        pose_per_shape, pose_step = inverse @ shared, np.matvec(inverse, system.gradient)
        hessian = _summed(jacobian, jacobian) - _summed(shared, pose_per_shape)
        hessian += len(markers) * strain_jacobian.T @ strain_jacobian
        gradient = _summed(jacobian, system.misfit) - _summed(shared, pose_step)
        gradient += system.strain.sum(axis=0) @ strain_jacobian
        step = np.linalg.solve(
            worth * hessian + prior.precision, worth * gradient + prior.precision @ (prior.mean - shape)
        )
        shape += step
        pose += _limited(pose_step - pose_per_shape @ step)
    return shape


def _summed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The sum over frames of firstᵀ second."""
    return np.tensordot(first, second, ((0, 1), (0, 1)))


def _most_varied(markers: np.ndarray, count: int) -> np.ndarray:
    """Bones show where their joints are only by moving, so take the frames that differ most."""
    poses = np.nan_to_num(markers).reshape(len(markers), -1)
    chosen, nearest = [0], np.full(len(poses), np.inf)
    for _ in range(min(count, len(poses)) - 1):
        nearest = np.minimum(nearest, np.linalg.norm(poses - poses[chosen[-1]], axis=1))
        chosen.append(int(nearest.argmax()))
    return markers[chosen]


def _batches(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]
