"""A calibrated camera in OpenCV's conventions: x right, y down, z forward, pixel centres at integers."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from jaxtyping import Float


@dataclass(frozen=True)
class Camera:
    size: tuple[int, int]  # width, height
    matrix: Float[np.ndarray, "3 3"]
    distortion: Float[np.ndarray, " coefficients"] = field(default_factory=lambda: np.zeros(5))
    rotation: Float[np.ndarray, "3 3"] = field(default_factory=lambda: np.eye(3))  # world to camera
    translation_mm: Float[np.ndarray, " 3"] = field(default_factory=lambda: np.zeros(3))

    @property
    def intrinsics(self) -> Float[np.ndarray, " 4"]:
        """fx, fy, cx, cy."""
        return self.matrix[[0, 1, 0, 1], [0, 1, 2, 2]]

    def from_world(self, points_mm: Float[np.ndarray, "*batch 3"]) -> Float[np.ndarray, "*batch 3"]:
        return points_mm @ self.rotation.T + self.translation_mm

    def project(self, points_mm: Float[np.ndarray, "*batch 3"]) -> Float[np.ndarray, "*batch 2"]:
        """Pixels of world points, lens distortion included. NaN for a point that is missing or behind."""
        local = self.from_world(points_mm).reshape(-1, 3)
        pixels = np.full((len(local), 2), np.nan)
        ahead = np.flatnonzero(local[:, 2] > 0)
        # OpenCV also builds a Jacobian, fifteen times the size of the result: keep it small.
        for start in range(0, len(ahead), 4096):
            chosen = ahead[start : start + 4096]
            points = local[chosen].astype(np.float64)
            found, _ = cv2.projectPoints(points, np.zeros(3), np.zeros(3), self.matrix, self.distortion)
            pixels[chosen] = found.reshape(-1, 2)
        return pixels.reshape(*points_mm.shape[:-1], 2)
