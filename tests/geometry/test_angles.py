import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from barehand_models.geometry.angles import ANGLES, THUMB_ROLL, joint_angles
from barehand_models.geometry.skeleton import FINGER_JOINTS

BASES_MM = np.array([[-25, 25, 0], [-22, 85, 0], [0, 88, 0], [19, 82, 0], [36, 72, 0]], float)
PALMAR = np.array([0.0, 0, -1])


def right_hand(degrees, thumb_roll=THUMB_ROLL):
    """Palm down and fingers along y, posed by turning one bone after another."""
    joints = np.zeros((21, 3))
    for finger, (flexion, abduction, *bends) in enumerate(np.radians(degrees).reshape(5, 4)):
        ray = BASES_MM[finger] / np.linalg.norm(BASES_MM[finger])
        towards = np.cross(PALMAR, ray) if finger == 0 else PALMAR
        frame = Rotation.from_matrix(np.stack([ray, towards, np.cross(ray, towards)], axis=1))
        frame *= Rotation.from_euler(
            "ZYX", [flexion, -abduction, np.pi / 2 - thumb_roll if finger == 0 else 0]
        )
        chain = [BASES_MM[finger]]
        for length, bend in zip([42, 26, 20], [*bends, 0], strict=True):
            chain.append(chain[-1] + frame.apply([length, 0, 0]))
            frame *= Rotation.from_euler("Z", bend)
        joints[FINGER_JOINTS[finger]] = chain
    return joints


@pytest.fixture(scope="module")
def poses():
    low, high = [-20, -10, -10, -20] + [-30, -25, -10, -15] * 4, [30, 40, 60, 80] + [100, 25, 120, 90] * 4
    degrees = np.random.default_rng(0).uniform(low, high, (200, len(ANGLES)))
    return degrees, np.stack([right_hand(pose) for pose in degrees])


def test_posed_angles_are_read_back_with_their_signs(poses):
    degrees, joints = poses
    error = np.abs(joint_angles(joints, True) - degrees)
    thumb_bends = [ANGLES.index(("thumb", joint, "flexion")) for joint in ("mcp", "ip")]
    assert np.delete(error, thumb_bends, axis=1).max() < 1e-6
    assert error[:, thumb_bends].max() < 1


@pytest.mark.parametrize("roll", [30, 60, 100])
def test_a_thumbs_bend_does_not_depend_on_its_roll(roll):
    degrees = np.r_[0, 20, 30, 45, np.zeros(16)]
    assert joint_angles(right_hand(degrees, np.radians(roll)), True) == pytest.approx(degrees, abs=1)


def test_turning_moving_scaling_and_mirroring_change_nothing(poses):
    _, joints = poses
    moved = 1.3 * joints @ Rotation.random(len(joints), rng=1).as_matrix() + [100, -40, 900]
    is_right = np.arange(len(joints)) % 2 == 0
    moved[~is_right, :, 0] *= -1
    assert joint_angles(moved, is_right) == pytest.approx(joint_angles(joints, True), abs=1e-6)


@pytest.mark.parametrize("finger", range(5))
@pytest.mark.parametrize(("lost", "spoilt"), [([3], [3]), ([2], [2, 3]), ([0, 1, 2, 3], [0, 1, 2, 3])])
def test_a_lost_joint_costs_only_its_own_angles(poses, finger, lost, spoilt):
    joints = poses[1][0].copy()
    joints[FINGER_JOINTS[finger, lost]] = np.nan
    assert np.flatnonzero(np.isnan(joint_angles(joints, True))).tolist() == [4 * finger + i for i in spoilt]


@pytest.mark.parametrize("pose", [[0, 0, 0, 0], [90, 0, 110, 80]], ids=["straight", "fist"])
def test_noise_neither_biases_nor_flips_angles(pose):
    degrees = np.r_[10, 20, 0, 0, pose * 4]
    noisy = right_hand(degrees) + np.random.default_rng(2).normal(0, 1.5, (2000, 21, 3))
    error = joint_angles(noisy, True) - degrees
    assert np.abs(error.mean(axis=0)).max() < 1
    assert np.abs(error).max() < 45


def test_a_collapsed_hand_gives_numbers():
    assert np.isfinite(joint_angles(np.zeros((21, 3)), False)).all()
