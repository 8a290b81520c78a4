"""Skeletons drawn on pictures."""

import cv2
import numpy as np
from jaxtyping import Float

from barehand_models.geometry.crops import Image, hand_box
from barehand_models.geometry.skeleton import BONES

FINGER_COLOURS = (230, 159, 0), (86, 180, 233), (0, 200, 130), (240, 228, 66), (220, 110, 190)


def draw_skeleton(
    image: Image, joints_px: Float[np.ndarray, "21 2"], colour: tuple[int, int, int] | None = None
) -> None:
    """In place, with a colour for each finger unless one is given. Missing joints are left out."""
    present = np.isfinite(joints_px).all(axis=1)
    if not present.any():
        return
    thickness = 1 if colour else int(np.clip(hand_box(joints_px)[2] / 45, 1, max(2, len(image) / 360)))
    points = np.round(16 * np.nan_to_num(joints_px).clip(-1e5, 1e5)).astype(int).tolist()
    for bone, (start, end) in enumerate(BONES):
        if present[start] and present[end]:
            shade = colour or FINGER_COLOURS[bone // 4]
            cv2.line(image, points[start], points[end], shade, thickness, cv2.LINE_AA, shift=4)
            cv2.circle(image, points[end], 16 * thickness + 12, shade, cv2.FILLED, cv2.LINE_AA, shift=4)
