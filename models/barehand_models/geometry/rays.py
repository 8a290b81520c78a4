"""Where a crop lies in its camera's view. A pose network needs this to undo perspective."""

import numpy as np
from jaxtyping import Float

from barehand_models.geometry import crops

ASSUMED_FIELD_OF_VIEW_DEG = 65.0  # across the long side: a phone's or a webcam's


def assumed_intrinsics(width: int, height: int) -> Float[np.ndarray, " 4"]:
    focal = max(width, height) / 2 / np.tan(np.radians(ASSUMED_FIELD_OF_VIEW_DEG) / 2)
    return np.array([focal, focal, (width - 1) / 2, (height - 1) / 2])


def crop_ray(crop: crops.Affine, size: int, intrinsics: Float[np.ndarray, " 4"]) -> Float[np.ndarray, " 3"]:
    """The crop's centre and its side, on the plane one unit before the camera, in the crop's own axes."""
    scale = crops.scale_of(crop)
    centre_px = crops.apply(crops.invert(crop), np.full(2, (size - 1) / 2))
    centre = crop[:, :2] / scale @ ((centre_px - intrinsics[2:]) / intrinsics[:2])
    return np.array([*centre, size / scale / intrinsics[:2].mean()], np.float32)
