"""A camera as the renderer uses it: a ray for every pixel."""

from dataclasses import replace

import cv2
import numpy as np

from barehand.studio.rig import turn
from barehand_models.geometry.angles import unit
from barehand_models.geometry.camera import Camera
from barehand_models.geometry.crops import Affine


def aim(
    size: tuple[int, int], focal_px: float, target_mm: np.ndarray, offset_mm: np.ndarray, roll_deg: float
) -> Camera:
    """A camera at `offset_mm` from its target. From above and with no roll, the player is at the bottom."""
    forward = unit(-offset_mm)
    # The shortest turn from looking straight down, so that a small tilt never spins the picture.
    axis = np.cross((0, -1, 0), forward)
    tilt, _ = cv2.Rodrigues(unit(axis) * np.arccos(np.clip(-forward[1], -1, 1)))
    rotation = turn(2, roll_deg) @ np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]]) @ tilt.T
    matrix = np.array([[focal_px, 0, (size[0] - 1) / 2], [0, focal_px, (size[1] - 1) / 2], [0, 0, 1]])
    return Camera(size, matrix, rotation=rotation, translation_mm=-rotation @ (target_mm + offset_mm))


def window(camera: Camera, affine: Affine, size: tuple[int, int]) -> Camera:
    """The camera that sees only a shifted and scaled part of this one's picture."""
    return replace(camera, size=size, matrix=np.vstack([affine, (0, 0, 1)]) @ camera.matrix)


class View:
    """Rays have unit depth, so the distance along one is a depth in the camera's frame."""

    def __init__(self, camera: Camera) -> None:
        self.camera = camera
        self.origin = (-camera.translation_mm @ camera.rotation).astype(np.float32)
        (width, height), (fx, fy, cx, cy) = camera.size, camera.intrinsics
        self.pixel_steps = (camera.rotation[:2] / [[fx], [fy]]).astype(np.float32)
        columns, rows = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
        if camera.distortion.any():
            pixels = cv2.merge([columns, rows]).reshape(-1, 1, 2)
            plane = cv2.undistortPoints(pixels, camera.matrix, camera.distortion).reshape(height, width, 2)
        else:
            plane = cv2.merge([(columns - float(cx)) / float(fx), (rows - float(cy)) / float(fy)])
        self.rays = cv2.transform(plane, camera.rotation.T.astype(np.float32))

    def sketch(self, points_mm: np.ndarray) -> np.ndarray:
        """Pixels of many points, quickly. A point behind the lens lands far outside the picture."""
        local = self.camera.from_world(points_mm)
        local[:, 2] = np.maximum(local[:, 2], 1)
        if self.camera.distortion.any():
            return replace(self.camera, rotation=np.eye(3), translation_mm=np.zeros(3)).project(local)
        return (local / local[:, 2:]) @ self.camera.matrix[:2].T
