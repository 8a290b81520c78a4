"""What a take yields: its labels, one for each video frame."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from jaxtyping import Float, UInt8

from barehand_models.geometry.camera import Camera
from barehand_models.geometry.skeleton import Side


@dataclass(frozen=True)
class TakeLabels:
    """Row i belongs to the video's frame i. Positions are in the markers' world; missing is NaN."""

    camera: Camera
    times_s: Float[np.ndarray, " frames"]  # on the markers' clock
    joints_mm: dict[Side, Float[np.ndarray, "frames 21 3"]]
    joint_state: dict[Side, UInt8[np.ndarray, "frames 21"]]
    markers_mm: Float[np.ndarray, "frames markers 3"]  # centres of all that the hands wear
    marker_radius_mm: float
    piano_from_world: Float[np.ndarray, "3 4"] | None = None
    key_depth_mm: Float[np.ndarray, "frames 88"] | None = None  # from the key sensor
    midi_depth_mm: Float[np.ndarray, "frames 88"] | None = None  # full travel while a note is held
    quality: dict[str, Any] = field(default_factory=dict)  # a quality.TakeQuality, for the report
