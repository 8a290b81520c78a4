from itertools import pairwise

import numpy as np
import pytest

from barehand.studio.fingering import finger
from barehand.studio.music import Stroke, improvise
from barehand.studio.pianist import perform
from barehand.studio.piano import KEY_FRONTS_MM, KEY_TOPS_MM
from barehand.studio.plan import StudioSettings, plan_takes
from barehand_models.geometry.keyboard import BLACK_WIDTH_MM, KEY_CENTRES_MM, KEY_TRAVEL_MM
from barehand_models.geometry.skeleton import SIDES, TIPS

SECONDS = 4
C_MAJOR = 39 + np.array([0, 2, 4, 5, 7, 9, 11, 12])


def play(score, hands, seed=0):
    return perform(score, hands, SECONDS, 120, np.random.default_rng(seed))


def check_playing(performance, hands):
    for side, hand in hands.items():
        for stroke in (stroke for stroke in performance.strokes[side] if stroke.end_s < SECONDS):
            times_s = np.linspace(stroke.start_s, stroke.end_s, 4)
            x, y, z = hand.joints(performance.pose(side, times_s))[:, TIPS[stroke.finger]].T
            pad = y - hand.pads_mm[TIPS[stroke.finger]]
            assert performance.key_depths_mm(times_s)[:, stroke.key] == pytest.approx(KEY_TRAVEL_MM)
            assert x == pytest.approx(KEY_CENTRES_MM[stroke.key], abs=BLACK_WIDTH_MM / 2)
            assert pad == pytest.approx(KEY_TOPS_MM[stroke.key] - KEY_TRAVEL_MM, abs=5)
            assert ((z > -150) & (z < KEY_FRONTS_MM[stroke.key])).all()
        joints = hand.joints(performance.poses[side])
        assert np.linalg.norm(np.diff(joints, axis=0), axis=-1).max() * 120 < 3000
        assert joints[..., 1].min() > -KEY_TRAVEL_MM


@pytest.mark.parametrize("seed", range(4))
def test_fingertips_press_the_keys_that_sound(people, seed):
    score = improvise(np.random.default_rng(seed), SECONDS, crossing=seed == 3)
    performance = play(score, people[seed], seed)
    assert all(len(performance.strokes[side]) > 0.8 * len(score[side]) > 0 for side in SIDES)
    check_playing(performance, people[seed])


def test_fingertips_press_the_keys_of_real_pieces(people, real_data):
    settings = StudioSettings(train_subjects=4, val_subjects=0, test_subjects=0, take_seconds=SECONDS)
    for number, plan in enumerate(plan_takes(settings, list(real_data.glob("midi/*.mid")))):
        check_playing(play(plan.score, people[number % 4]), people[number % 4])


@pytest.mark.parametrize(("mirror", "keys"), [(1, C_MAJOR), (-1, C_MAJOR[::-1])])
def test_a_scale_passes_the_thumb_under_once(mirror, keys):
    scale = [Stroke(0.2 * step, 0.2 * step + 0.2, key, 64) for step, key in enumerate(keys)]
    fingers = [stroke.finger for (stroke,) in finger(scale, mirror, size=1)]
    passes = [after for before, after in pairwise(fingers) if after <= before]
    assert len(fingers) == 8
    assert passes == [0]


def test_a_chord_too_wide_for_the_hand_keeps_its_outer_voice():
    (chord,) = finger([Stroke(0, 1, key, 64) for key in (20, 39, 43, 46)], mirror=1, size=1)
    assert [stroke.key for stroke in chord] == [39, 43, 46]


def test_the_left_hand_crosses_above_the_right(people):
    hands = people[0]
    performance = play(improvise(np.random.default_rng(1), SECONDS, crossing=True), hands)
    left, right = (hands[side].joints(performance.poses[side]) for side in SIDES)
    passing = np.abs(left[:, 0, 0] - right[:, 0, 0]) < 30
    assert (left[:, 0, 0] > right[:, 0, 0] + 30).any()
    assert (left[passing, 0, 1] > right[passing, 0, 1] + 35).all()


def test_a_hand_with_nothing_to_play_keeps_out_of_the_way(people):
    hands, tune = people[0], [Stroke(0.3 * step + 0.2, 0.3 * step + 0.4, 30 + step, 64) for step in range(8)]
    performance = play({"left": [], "right": tune}, hands)
    left, right = (hands[side].joints(performance.poses[side]) for side in SIDES)
    check_playing(performance, hands)
    assert left[..., 0].max() < right[..., 0].min()
