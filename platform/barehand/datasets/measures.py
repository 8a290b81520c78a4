"""What the data checks look at: a few numbers for each table, whatever its length."""

import warnings

import numpy as np

from barehand.datasets.table import SampleTable
from barehand_models.geometry.skeleton import FINGER_JOINTS, SIDES, bone_lengths

STRETCH_SHARE, STRETCH_MM = 0.25, 8.0  # a bone is stretched when it is off its usual length by both


def label_measures(hands: SampleTable) -> dict[str, float]:
    """NaN where the table lacks the labels for a measure."""
    joints_px, joints_mm, crops = (hands.column(name) for name in ("joints_px", "joints_mm", "crop"))
    present = np.isfinite(joints_px).all(axis=-1)
    in_crop = joints_px @ crops[:, :, :2].transpose(0, 2, 1) + crops[:, None, :, 2]
    crop_sizes = np.stack([hands.column("width"), hands.column("height")], axis=-1)
    outside = _beyond(in_crop, crop_sizes) | _beyond(joints_px, hands.column("frame_size"))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # means of nothing
        return {
            "hand_length_mm": float(
                np.nanmedian(bone_lengths(joints_mm)[:, FINGER_JOINTS[2] - 1].sum(axis=1))
            ),
            "outside_share": float(outside[present].mean()),
            "missing_share": float(1 - present.mean()),
        }


def motion_measures(hands: SampleTable) -> dict[str, float]:
    """For the rows of one take: the worse hand's share of stretched frames and its speed."""
    stretched, speeds = [0.0], [0.0]
    for side in SIDES:
        own = hands.column("side") == side
        joints_mm, times_s = hands.column("joints_mm")[own], hands.column("time_s")[own]
        if len(joints_mm) < 2:
            continue
        lengths = bone_lengths(joints_mm)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a joint that is never seen
            usual = np.nanmedian(lengths, axis=0)
        off = np.abs(lengths - usual) > np.maximum(STRETCH_SHARE * usual, STRETCH_MM)
        stretched.append(off.any(axis=1).mean())
        steps_mm = np.nan_to_num(np.linalg.norm(np.diff(joints_mm, axis=0), axis=-1)).max(axis=1)
        speeds.append(np.quantile(steps_mm / np.diff(times_s), 0.99) / 1000)
    return {"stretched_share": float(max(stretched)), "speed_m_s": float(max(speeds))}


def _beyond(points: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return ((points < -0.5) | (points > sizes[:, None] - 0.5)).any(axis=-1)
