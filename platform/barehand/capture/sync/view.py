"""The markers as one camera would see them, and how well that agrees with the video."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

from barehand.capture.markers import Markers
from barehand.capture.resample import interpolate, neighbours
from barehand.capture.sync.blobs import Blobs, in_picture
from barehand_models.geometry.camera import Camera

_AROUND = np.array([(np.cos(angle), np.sin(angle)) for angle in np.arange(8) * np.pi / 4])


@dataclass(frozen=True)
class Landing:
    """Which markers lie on a blob, in the frames that were looked at."""

    frames: Int[np.ndarray, " frames"]
    in_picture: Bool[np.ndarray, "frames markers"]
    landed: Bool[np.ndarray, "frames markers"]
    by_chance: Float[np.ndarray, "frames markers"]
    error_px: float | None  # the median, of those that landed

    def share(self, of: Any = ...) -> float:
        """0 for what luck gives, 1 if all land. `of` indexes frames and markers."""
        luck = self.by_chance[of].sum()
        return float((self.landed[of].sum() - luck) / max(self.in_picture[of].sum() - luck, 12))


class View:
    def __init__(self, markers: Markers, diameter_mm: float, camera: Camera) -> None:
        self.markers, self.camera = markers, camera
        count = len(markers.positions_mm)
        self.span_s = markers.start_s, markers.start_s + (count - 1) / markers.rate_hz
        # Long takes are projected only where they are looked at.
        self._pixels = np.empty((count, len(markers.names), 2), np.float32)
        self._projected = np.zeros(count, bool)

        some = markers.positions_mm[:: max(1, count // 60)]
        seen = in_picture(camera.project(some), camera.size)
        self.share_in_picture = seen.sum() / max(1, np.isfinite(some[..., 0]).sum())
        depth_mm = np.median(camera.from_world(some[seen])[:, 2]) if seen.any() else np.inf
        self.diameter_px = float(diameter_mm * camera.intrinsics[0] / depth_mm)
        self.tolerance_px = max(2.0, 0.6 * self.diameter_px)

    def pixels(self, times_s: Float[np.ndarray, "*times"]) -> Float[np.ndarray, "*times markers 2"]:
        rows = (times_s - self.markers.start_s) * self.markers.rate_hz
        wanted = np.unique(neighbours(rows, len(self._pixels))[:2])
        new = wanted[~self._projected[wanted]]
        self._pixels[new], self._projected[new] = self.camera.project(self.markers.positions_mm[new]), True
        return interpolate(self._pixels, rows)

    def beside(self, pixels: Float[np.ndarray, "*batch 2"]) -> Float[np.ndarray, "8 *batch 2"]:
        """Where luck is measured: off the markers, but on the same hands."""
        return np.moveaxis(pixels[..., None, :] + 3 * self.tolerance_px * _AROUND, -2, 0)

    def landing(self, blobs: Mapping[int, Blobs], times_s: Float[np.ndarray, " frames"]) -> Landing:
        """`times_s` has the markers' time at every frame of the video."""
        frames = np.array(list(blobs), int)
        misses = np.empty((len(frames), 1 + len(_AROUND), len(self.markers.names)))
        for row, (seen, pixels) in enumerate(zip(blobs.values(), self.pixels(times_s[frames]), strict=True)):
            misses[row] = np.linalg.norm(seen.misses(np.r_[pixels[None], self.beside(pixels)]), axis=-1)
        hits = misses < self.tolerance_px
        error_px = float(np.median(misses[:, 0][hits[:, 0]])) if hits[:, 0].any() else None
        seen_at = np.isfinite(misses[:, 0])
        return Landing(frames, seen_at, hits[:, 0], hits[:, 1:].mean(1) * seen_at, error_px)
