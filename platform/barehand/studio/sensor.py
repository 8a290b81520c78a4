"""What a lens and a sensor do to a clean picture."""

import cv2
import numpy as np

from barehand_models.geometry.crops import Image

_SLACK_PX = 32


class Sensor:
    def __init__(self, rng: np.random.Generator, size: tuple[int, int], blur_px: float, grain: float) -> None:
        self._blur_px, self._size = blur_px, size
        # One sheet of noise, read from a new place for every frame, costs far less than new noise.
        sheet = rng.standard_normal((size[1] + _SLACK_PX, size[0] + _SLACK_PX), np.float32) * grain
        self._grain = cv2.merge([sheet.round().astype(np.int8)] * 3)
        self._seed = int(rng.integers(2**32))

    def expose(self, image: Image, frame: int = 0) -> Image:
        """The same frame number gives the same noise."""
        left, top = np.random.default_rng((self._seed, frame)).integers(_SLACK_PX, size=2)
        grain = self._grain[top : top + self._size[1], left : left + self._size[0]]
        side = 3 if self._blur_px < 0.7 else 5
        return cv2.add(cv2.GaussianBlur(image, (side, side), self._blur_px), grain, dtype=cv2.CV_8U)
