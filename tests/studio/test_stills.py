import subprocess
import sys

import cv2
import numpy as np
import pytest

from barehand.studio.lighting import draw_lighting
from barehand.studio.markers import MarkerLook, draw_markers
from barehand.studio.piano import KeyboardFilm, build_piano
from barehand.studio.plan import StudioSettings, plan_stills
from barehand.studio.render import Actor, Backdrop, shoot
from barehand.studio.rig import POSE_SIZE
from barehand.studio.stills import render_stills
from barehand.studio.view import View, aim
from barehand_models.codecs import decode_image, decode_mask
from barehand_models.geometry import crops
from barehand_models.geometry.keyboard import KEY_CENTRES_MM, KEY_COUNT

UP = np.array([0.0, 1.0, 0.0])
OVERHEAD = aim((300, 300), 700, np.array([0, 0, -80]), 700 * UP, 0)
LIGHTING = draw_lighting(np.random.default_rng(0), 0, 0.5, UP)
GREY = Backdrop(np.full((300, 300, 3), 128, np.uint8))


@pytest.fixture(scope="module")
def stills(hand_shapes):
    (plan,) = plan_stills(StudioSettings(stills=60, scenes=45))
    return list(render_stills(plan, hand_shapes))


def test_labels_lie_on_the_hand_in_the_picture(stills):
    hands = [row for row in stills if row.view == "hand"]
    assert len(hands) == 60
    assert {row.side for row in hands} == {"left", "right"}
    on_hand = []
    for row in hands:
        projected = row.joints_mm[:, :2] / row.joints_mm[:, 2:] * row.intrinsics[:2] + row.intrinsics[2:]
        assert projected == pytest.approx(row.joints_px, abs=1e-3)
        assert row.crop == pytest.approx(np.eye(2, 3), abs=1e-3)  # rendered at its stored size
        columns, rows = crops.apply(row.crop, row.joints_px).round().astype(int).T
        on_hand.append(decode_mask(row.mask)[rows, columns] > 127)
    assert np.mean(on_hand) > 0.97  # the arm, the other hand or the piano hides the rest


def test_scenes_have_no_hand_or_one_or_two(stills):
    scenes = [row for row in stills if row.view == "scene"]
    assert {len(row.hands) for row in scenes} == {0, 1, 2}
    assert len({decode_image(row.image).shape for row in scenes}) > 3


def test_a_marker_behind_the_hand_changes_nothing(people):
    hand, view = people[0]["right"], View(OVERHEAD)
    shot = shoot([Actor(hand, hand.vertices(np.zeros(POSE_SIZE)))], view, LIGHTING, GREY)
    look = MarkerLook.draw(np.random.default_rng(0))
    above, below = (draw_markers(shot, view, LIGHTING, np.array([[0, y, -50]]), look) for y in (25, -35))
    assert (below == shot.layer).all()
    assert (above != shot.layer).any(axis=-1).sum() > 10


def test_a_moving_hand_blurs_along_its_way(people):
    hand = people[3]["right"]
    vertices = hand.vertices(np.zeros(POSE_SIZE))
    still, moving = (
        shoot([Actor(hand, vertices, travel)], View(OVERHEAD), LIGHTING, GREY).picture()
        for travel in (None, np.broadcast_to([8, 0, 0], vertices.shape))
    )
    expected = cv2.blur(still, (9, 1)).astype(float)
    assert np.abs(moving - expected).mean() < 0.4 * np.abs(still - expected).mean()


def test_a_hand_out_of_view_leaves_the_backdrop(people):
    hand, view = people[0]["right"], View(OVERHEAD)
    shot = shoot(
        [Actor(hand, hand.vertices(np.zeros(POSE_SIZE)) + np.float32([900, 0, 0]))], view, LIGHTING, GREY
    )
    layer = draw_markers(
        shot, view, LIGHTING, np.array([[900.0, 20, 0]]), MarkerLook.draw(np.random.default_rng(0))
    )
    assert (shot.picture(layer) == GREY.image).all()


def test_only_the_pressed_key_changes():
    film = KeyboardFilm(build_piano(np.random.default_rng(0), digital=False), OVERHEAD, LIGHTING)
    up, down = (film.at(np.eye(KEY_COUNT)[41] * depth).image.astype(float) for depth in (0, 10))
    columns = np.nonzero(np.abs(down - up).max(axis=-1) > 6)[1]
    centre = OVERHEAD.project(np.array([KEY_CENTRES_MM[41], 0, -50]))[0]
    assert len(columns) > 1000
    assert np.abs(columns - centre).max() < 18


def test_stills_render_without_the_rest_of_the_platform():
    heavy = {"torch", "anny", "scipy", "av", "mido", "c3d", "ray", "pyarrow", "yaml", "pydantic"}
    code = f"import sys, barehand.studio.stills; print(sorted({heavy} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
