"""Removing markers from one image, by the trained network or by a baseline."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from jaxtyping import Float

from barehand.inference.model_folder import Network
from barehand_models.geometry import crops
from barehand_models.geometry.crops import Image

Markers = Float[np.ndarray, "markers 3"]  # x, y and radius in pixels
Remover = Callable[[Image, Markers], Image]

REACH = 4.0  # in marker radii: a pixel further than this from every marker is never changed
LEAST_ALPHA = 0.1
FOUND_SCORE = 0.5
SEARCH_TILE_PX = 1024
MOST_CANDIDATES = 1000
SMALLEST_RADIUS_PX = 2.0


def in_picture(markers: Markers, image: Image) -> Markers:
    height, width = image.shape[:2]
    x, y, radius = markers.T
    return markers[
        (radius > 0) & (x > -radius) & (y > -radius) & (x < width + radius) & (y < height + radius)
    ]


def leave(image: Image, markers: Markers) -> Image:
    return image


def discs(image: Image, markers: Markers, radii: float) -> np.ndarray:
    """A mask of the pixels within this many radii of a marker."""
    mask = np.zeros(image.shape[:2], np.uint8)
    for x, y, radius in np.round(16 * in_picture(markers, image) * [1, 1, radii]).astype(int):
        cv2.circle(mask, (x, y), radius, 255, cv2.FILLED, shift=4)
    return mask


def inpaint(image: Image, markers: Markers) -> Image:
    """OpenCV's Navier-Stokes method, on discs wide enough for blur and a projection that is a little off."""
    return cv2.inpaint(image, discs(image, markers, 1.6), 3, cv2.INPAINT_NS)


class GuidedRemover:
    def __init__(self, folder: Path, threads: int = 0) -> None:
        self._network = Network(folder, "remover", threads)
        self._patch_px, self._radius_px = self._network.facts["patch_px"], self._network.facts["radius_px"]
        axis = (np.arange(self._patch_px, dtype=np.float32) - (self._patch_px - 1) / 2) / self._radius_px
        # Fades to nothing a patch pixel inside the reach, which interpolation then cannot pass.
        self._window = (2 * (REACH - 1.5 / self._radius_px - np.hypot(axis, axis[:, None]))).clip(0, 1)

    def __call__(self, image: Image, markers: Markers) -> Image:
        markers, size = in_picture(markers, image), self._patch_px
        cleaned = image.copy()
        if not len(markers):
            return cleaned
        scales = self._radius_px / markers[:, 2]
        views = np.zeros((len(markers), 2, 3))
        views[:, 0, 0] = views[:, 1, 1] = scales
        views[:, :, 2] = (size - 1) / 2 - scales[:, None] * markers[:, :2]
        patches = np.stack([crops.warp(image, view, (size, size), fill=None) for view in views])
        overlays, _ = self._network(image=patches, guided=np.ones(len(patches), np.float32))
        overlays[..., 3] = ((overlays[..., 3] - LEAST_ALPHA) / (1 - 2 * LEAST_ALPHA)).clip(
            0, 1
        ) * self._window

        lows = np.ceil(markers[:, :2] - REACH * markers[:, 2:]).clip(0).astype(int)
        highs = np.floor(markers[:, :2] + REACH * markers[:, 2:] + 1).clip(0).astype(int)
        views[:, :, 2] += scales[:, None] * lows
        for overlay, view, (left, top), (right, bottom) in zip(overlays, views, lows, highs, strict=True):
            region = cleaned[top:bottom, left:right]
            if region.size:
                laid = cv2.warpAffine(
                    overlay, view, region.shape[1::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
                )
                region[:] = region + laid[..., 3:] * (laid[..., :3] - region) + 0.5
        return cleaned

    def find(self, image: Image, radii_px: Sequence[float] | None = None) -> Markers:
        """The markers that the image shows, of about these radii or, by default, of any likely one."""
        if radii_px is None:
            long_side = max(image.shape[:2])
            smallest = max(SMALLEST_RADIUS_PX, long_side / 900)
            radii_px = [
                smallest * 1.6**step
                for step in range(8)
                if step == 0 or smallest * 1.6**step < long_side / 35
            ]
        found = np.concatenate([peaks for radius in radii_px for peaks in self._peaks(image, radius)])
        found = found[np.argsort(-found[:, 3])[:MOST_CANDIDATES]]
        # One lab's markers are of one size. A sure find counts for more, and so does a large one, as
        # an image has fewer large places in which to be fooled.
        log_radii, evidence = np.log(found[:, 2]), (found[:, 3] - FOUND_SCORE) * found[:, 2]
        usual = max(log_radii, key=lambda each: evidence[np.abs(log_radii - each) < 0.25].sum(), default=0)
        kept = np.empty((0, 3))
        for marker in found[np.abs(log_radii - usual) < 0.5, :3]:
            if (np.hypot(*(kept[:, :2] - marker[:2]).T) > 1.3 * kept[:, 2]).all():
                kept = np.vstack([kept, marker])
        return kept

    def _peaks(self, image: Image, radius_px: float) -> Iterator[np.ndarray]:
        """x, y, radius and score, a tile at a time so that memory does not grow with the image."""
        scale, margin, facts = self._radius_px / radius_px, self._patch_px // 2, self._network.facts
        width, height = (
            np.ceil(np.array(image.shape[1::-1]) * scale / facts["multiple_px"]).astype(int)
            * facts["multiple_px"]
        )
        for top in range(0, height, SEARCH_TILE_PX):
            for left in range(0, width, SEARCH_TILE_PX):
                size = (
                    min(SEARCH_TILE_PX, width - left) + 2 * margin,
                    min(SEARCH_TILE_PX, height - top) + 2 * margin,
                )
                view = np.array([[scale, 0, margin - left], [0, scale, margin - top]])
                tile = crops.warp(image, view, size, fill=None)
                cells = self._network(image=tile[None], guided=np.zeros(1, np.float32))[1][0]
                scores, edge = np.ascontiguousarray(cells[..., 0]), margin // facts["stride"]
                is_peak = (scores >= FOUND_SCORE) & (scores == cv2.dilate(scores, np.ones((3, 3), np.uint8)))
                rows, columns = (axis + edge for axis in np.nonzero(is_peak[edge:-edge, edge:-edge]))
                centres = crops.apply(
                    crops.invert(view), (np.column_stack([columns, rows]) + 0.5) * facts["stride"] - 0.5
                )
                yield np.column_stack([centres, cells[rows, columns, 1] / scale, scores[rows, columns]])


def load_remover(method: str, folder: Path, threads: int = 0) -> Remover:
    """`method` is `removal.method` of params.yaml."""
    return GuidedRemover(folder, threads) if method == "guided" else {"raw": leave, "opencv": inpaint}[method]
