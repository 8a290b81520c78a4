"""One row of the sample table, in memory."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from jaxtyping import Float, UInt8

from barehand_models.codecs import Mask, decode_image, encode_image, encode_mask
from barehand_models.geometry import crops
from barehand_models.geometry.skeleton import Side

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, Split, Split] = ("train", "val", "test")
View = Literal["hand", "scene"]


@dataclass(frozen=True, kw_only=True)
class Sample:
    """One hand in one image or, for the locator, one whole image. A label that the source lacks is None.

    Pixel positions are in the source image; `crop` takes them into the stored one.
    """

    view: View
    source: str
    simulated: bool
    split: Split
    subject: str
    take: str
    frame: int
    crop: crops.Affine
    width: int  # of the stored image
    height: int
    image: bytes | None = None  # JPEG; None until the frame has been read
    mask: bytes | None = None  # PNG
    frame_size: Float[np.ndarray, " 2"] | None = None  # width and height of the source image
    time_s: float | None = None
    marked: bool = False  # the hand wore markers, whether or not they have been removed
    side: Side | None = None
    joints_px: Float[np.ndarray, "21 2"] | None = None
    joints_mm: Float[np.ndarray, "21 3"] | None = None  # camera frame
    joint_state: UInt8[np.ndarray, " 21"] | None = None  # MISSING (the joint is NaN), MEASURED or FILLED
    intrinsics: Float[np.ndarray, " 4"] | None = None  # fx, fy, cx, cy
    piano_from_camera: Float[np.ndarray, "3 4"] | None = None
    markers_px: Float[np.ndarray, "markers 3"] | None = None  # x, y, radius; every marker in the frame
    key_depth_mm: Float[np.ndarray, " 88"] | None = None
    midi_depth_mm: Float[np.ndarray, " 88"] | None = None  # the depths that the MIDI notes imply
    hands: Float[np.ndarray, "hands 4"] | None = None  # scenes: each hand's box, then 1 right, 0 left or NaN

    def cut_from(self, image: crops.Image, mask: Mask | None = None) -> Self:
        """This row with its pixels, cut from the source image."""
        size = self.width, self.height
        return replace(
            self,
            image=encode_image(crops.warp(image, self.crop, size)),
            mask=None if mask is None else encode_mask(crops.warp(mask, self.crop, size, fill=0)),
        )

    def view_through(self, crop: crops.Affine, size: int) -> crops.Image:
        """Another square crop of the source image, cut from the stored one."""
        assert self.image is not None
        return crops.warp(
            decode_image(self.image), crops.compose(crop, crops.invert(self.crop)), (size, size)
        )
