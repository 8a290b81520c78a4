from dataclasses import replace
from itertools import chain

import numpy as np
import pytest

from barehand.errors import InputError

FRAME_S = 1 / 60
QUARTER_FRAME = pytest.approx(0, abs=FRAME_S / 4)


def worst(alignment, times_s):
    usable = np.setdiff1d(np.arange(len(times_s)), [*chain(*alignment.unusable.values())])
    return abs(alignment.times_s - times_s)[usable].max()


@pytest.mark.parametrize(
    ("seed", "skin", "marker", "offset_s"),
    [
        (1, (70, 45, 35), (240, 240, 240), 0.9871),
        (2, (240, 205, 190), (150, 150, 150), 0.013),
        (4, (230, 230, 235), (150, 30, 20), 0.5),  # painted markers on a white glove
        (3, (225, 185, 165), (222, 222, 222), -0.52),
    ],
)
def test_the_offset_is_found_on_any_skin(scene, seed, skin, marker, offset_s):
    scene = scene.but(seed=seed, skin=skin, marker=marker)
    scene.film(times_s := offset_s + np.arange(90) * FRAME_S)
    alignment = scene.align(scene.markers(3))
    assert worst(alignment, times_s) == QUARTER_FRAME
    assert not alignment.unusable and not alignment.clock.steps


def test_an_export_that_starts_late_keeps_the_captures_clock(filmed):
    whole = filmed.markers(3)
    cropped = replace(whole, positions_mm=whole.positions_mm[48:], start_s=0.2)
    assert filmed.align(cropped).times_s[0] - 0.4321 == QUARTER_FRAME


def test_a_stated_offset_that_fits_is_used_as_stated(filmed):
    assert filmed.align(filmed.markers(3), time_offset_s=0.434).times_s[0] == pytest.approx(0.434)


@pytest.mark.parametrize("stated_s", [0.4321 + FRAME_S, 0, -0.4321, 432.1])
def test_a_wrong_offset_is_refused_with_the_right_one(filmed, stated_s):
    with pytest.raises(InputError, match=r"time_offset_s.*land on the video at 0\.43"):
        filmed.align(filmed.markers(3), time_offset_s=stated_s)


def test_still_hands_need_a_stated_offset(scene):
    scene = scene.but(pace=0)
    scene.film(np.arange(30) * FRAME_S)
    with pytest.raises(InputError, match="move too little"):
        scene.align(scene.markers(2))
    assert scene.align(scene.markers(2), time_offset_s=0.3).times_s[0] == pytest.approx(0.3)


@pytest.mark.parametrize("stated_s", [None, 0.2])
def test_removed_frames_are_found_and_allowed_for(scene, stated_s):
    scene.film(times_s := 0.2 + np.delete(np.arange(180), [50, 120, 121, 122]) * FRAME_S)
    alignment = scene.align(scene.markers(4), time_offset_s=stated_s)
    assert alignment.clock.steps == [(50, 1), (119, 3)]
    assert worst(alignment, times_s) == QUARTER_FRAME


def test_a_gap_in_the_timestamps_needs_no_step(scene):
    stamps_s = np.delete(np.arange(70), [30, 31]) * FRAME_S
    scene.film(0.2 + stamps_s, stamps_s=stamps_s)
    alignment = scene.align(scene.markers(2))
    assert not alignment.clock.steps
    assert worst(alignment, 0.2 + stamps_s) == QUARTER_FRAME


def test_black_and_repeated_frames_get_no_labels(scene):
    times_s = 0.2 + np.arange(70) * FRAME_S
    times_s[[20, 60, 61]] = times_s[[19, 59, 59]]
    scene.film(times_s, lambda index, image: image * (index != 33))
    assert scene.align(scene.markers(2)).unusable == {"black": [33], "repeated": [20, 60, 61]}


def test_frames_after_a_knock_to_the_camera_get_no_labels(scene):
    scene.film(np.arange(120) * FRAME_S, lambda index, image: np.roll(image, 9 * (index >= 90), axis=1))
    lost = scene.align(scene.markers(2.5)).unusable["markers not seen"]
    assert set(range(90, 120)) <= set(lost) <= set(range(80, 120))


@pytest.mark.parametrize("said_hz", [120, 200, 250])
def test_a_wrong_rate_is_refused_with_the_right_one(filmed, said_hz):
    with pytest.raises(InputError, match=r"frame rate is wrong.* at 2(39|40)"):
        filmed.align(replace(filmed.markers(3), rate_hz=said_hz))
