from itertools import islice

import numpy as np
import pytest

from barehand.errors import InputError
from barehand.studio import rig
from barehand.studio.gestures import endless_gestures
from barehand.studio.hand_shapes import load_shapes
from barehand.studio.markers import MARKER_SETS, flat_pose, glue
from barehand.studio.raycast import Caster
from barehand_models.geometry.angles import joint_angles
from barehand_models.geometry.skeleton import FINGER_JOINTS, bone_lengths


def test_joints_stay_in_the_middle_of_bent_fingers(people):
    outer = FINGER_JOINTS[1:, 1:].ravel()
    for hands in people:
        hand = hands["right"]
        pose = rig.with_digits(np.zeros(rig.POSE_SIZE), np.tile([20.0, 0, 35, 20], (5, 1)))
        rig.digits(pose)[:, 1] = (40, 12, 0, -12, -25)
        joints, frames = hand.rig.forward(pose)
        skin = Caster(hand.vertices(pose), hand.triangles)
        for axis in (0, 1):
            ahead, behind = (skin.distances(joints[outer], way * frames[outer, :, axis]) for way in (1, -1))
            assert np.abs(ahead - behind).max() / 2 < 1.5
            assert ((ahead + behind > 6) & (ahead + behind < 27)).all()


def test_gestures_keep_bone_lengths_and_bend_towards_the_palm_on_both_sides(people):
    hands = people[0]
    poses = np.array(list(islice(endless_gestures(hands["right"], np.random.default_rng(0)), 100)))
    for side, hand in hands.items():
        joints = hand.joints(poses)
        assert np.ptp(bone_lengths(joints), axis=0).max() < 1e-6
        measured = joint_angles(joints, side == "right").reshape(-1, 5, 4)
        assert np.abs(measured - rig.digits(poses))[:, 1:, 2:].mean() < 2
        assert measured[:, 1:, 2].std() > 25


def test_the_flat_hand_rests_on_the_table(people):
    for hands in people:
        hand = hands["right"]
        pose = flat_pose(hand)
        heights, bones = hand.vertices(pose)[:, 1], hand.surface.weights.argmax(axis=1)
        heel, fleshy, *firm = (heights[bones == bone].min() for bone in (0, *FINGER_JOINTS[:, 1:3].ravel()))
        assert np.abs(firm).max() < 2.5
        assert -9 < heel < 0 and -6 < fleshy < 0  # the heel of the hand and the thumb's root are pressed flat


@pytest.mark.parametrize("marker_set", MARKER_SETS)
def test_markers_sit_one_radius_above_the_skin(people, marker_set):
    for hands in people:
        hand = hands["left"]
        pose = flat_pose(hand)
        centres = hand.carry(glue(hand, marker_set, 6, np.random.default_rng(0)), pose)
        ways = np.random.default_rng(0).normal(size=(400, 3))
        ways /= np.linalg.norm(ways, axis=1, keepdims=True)
        distances = Caster(hand.vertices(pose), hand.triangles).distances(centres[:, None], ways)
        assert len(centres) == int(marker_set[-2:])
        assert np.nanmin(distances.reshape(len(centres), -1), axis=1) == pytest.approx(3, abs=1.2)


def test_other_files_are_not_taken_for_hand_shapes(tmp_path):
    np.savez(tmp_path / "old.npz", version=0)
    (tmp_path / "text.npz").write_text("hello")
    for name in ("old.npz", "text.npz", "absent.npz"):
        with pytest.raises(InputError, match="extract it again"):
            load_shapes(tmp_path / name)
