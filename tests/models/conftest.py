"""Tiny tasks, and rows with every label, drawn as coloured stick figures."""

import numpy as np
import pytest

from barehand.datasets.rows import Hand, hand_row, scene_row
from barehand.datasets.table import SampleTable, to_arrow
from barehand.inference.drawing import draw_skeleton
from barehand_models.geometry.camera import Camera
from barehand_models.task import build_task

BACKBONE = {"backbone": "resnet10t", "pretrained": False, "deepest_stride": 16}
POSE = BACKBONE | {
    "input_px": 32,
    "sigma_cells": 0.7,
    "heatmap_loss": "cross_entropy",
    "turn_deg": 30,
    "mirror": True,
}
TINY = {
    "mrnet": {"width": 8},
    "locator": BACKBONE | {"input_px": 64, "window_px": 32, "width": 16},
    "piasim": {"width": 16, "keystrokes": "best"},
    "pianet": POSE
    | {
        "width": 16,
        "stride": 8,
        "depth_cells": 8,
        "joint_weight": 1,
        "heatmap_weight": 1,
        "keystroke_weight": 1,
    },
    "five_lenet": POSE
    | {"features": 9, "stage_width": 8, "stage_depth": 1, "kernel": 3, "head_width": 32}
    | {"groups": list("TIMRP"), "palm": "M", "mask_weight": 0.05, "finger_weight": 1},
}


@pytest.fixture
def tiny():
    return lambda family, **changes: build_task(family, **(TINY[family] | changes))


@pytest.fixture(scope="session")
def rows():
    rng = np.random.default_rng(0)
    camera = Camera((320, 240), np.array([[300.0, 0, 160], [0, 300, 120], [0, 0, 1]]))
    piano = np.array([[1.0, 0, 0, 0], [0, 0, -1, 520], [0, 1, 0, 0]])
    fan = np.radians(np.linspace(-55, 35, 5))[:, None]
    reach = np.array([70, 105, 130, 150])
    flat = np.stack([np.sin(fan) * reach, -np.cos(fan) * reach, 0 * fan + reach / 8], axis=-1).reshape(20, 3)
    samples = []
    for frame in range(24):
        joints_mm = np.vstack([np.zeros(3), flat + rng.normal(0, 4, (20, 3))]) + np.array(
            [3 * frame, 70, 500]
        )
        hand = Hand(camera.project(joints_mm), "right", joints_mm)
        image = np.full((240, 320, 3), (150, 110, 90), np.uint8)
        draw_skeleton(image, hand.joints_px)
        columns = {
            "source": "test",
            "simulated": True,
            "split": "train",
            "subject": "a",
            "take": "a",
            "frame": frame,
        }
        columns |= {"time_s": frame / 30, "intrinsics": camera.intrinsics, "piano_from_camera": piano}
        mask = 255 * (image[..., 0] != 150).astype(np.uint8)
        samples += [
            hand_row(hand, 64, **columns).cut_from(image, mask),
            scene_row([hand], camera.size, 96, **columns).cut_from(image),
        ]
    table = SampleTable(to_arrow(samples))
    return {view: table.where(table.column("view") == view) for view in ("hand", "scene")}


@pytest.fixture
def tiny_settings():
    return TINY
