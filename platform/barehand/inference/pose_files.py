"""`poses.csv` and `angles.csv`, written a frame at a time."""

import csv
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from barehand.files import atomic_file
from barehand.inference.tracker import TrackedHand
from barehand_models.geometry.angles import ANGLES, joint_angles
from barehand_models.geometry.skeleton import FINGER_JOINTS, FINGERS

POSES, ANGLES_FILE = "poses.csv", "angles.csv"
_SHARED = "source", "frame", "time_s", "hand", "side"
_HEADERS = {
    POSES: (*_SHARED, "joint", "u_px", "v_px", "x_mm", "y_mm", "z_mm", "confidence"),
    ANGLES_FILE: (*_SHARED, "finger", "joint", "axis", "angle_deg", "confidence"),
}
_ANGLE_FINGERS = [FINGERS.index(finger) for finger, _, _ in ANGLES]

Write = Callable[[str, int, float, TrackedHand], None]


def as_text(cell: str) -> str:
    """A spreadsheet would run a file name that starts like a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


@contextmanager
def pose_files(folder: Path) -> Iterator[Write]:
    """Yield a function of source, frame, time and hand. The files appear when the block succeeds."""
    with ExitStack() as stack:
        writers = {}
        for name, header in _HEADERS.items():
            scratch = stack.enter_context(atomic_file(folder / name))
            writers[name] = csv.writer(
                stack.enter_context(scratch.open("w", encoding="utf-8", errors="replace", newline=""))
            )
            writers[name].writerow(header)

        def write(source: str, frame: int, time_s: float, hand: TrackedHand) -> None:
            shared = as_text(source), frame, round(time_s, 6), hand.track, hand.side
            joints = np.column_stack(
                [hand.joints_px.round(2), hand.joints_mm.round(2), hand.confidence.round(3)]
            )
            writers[POSES].writerows(
                (*shared, joint, *values) for joint, values in enumerate(joints.tolist())
            )
            angles = joint_angles(hand.joints_mm, hand.side == "right").round(2).tolist()
            confidence = hand.confidence[FINGER_JOINTS].mean(axis=1)[_ANGLE_FINGERS].round(3).tolist()
            rows = zip(ANGLES, angles, confidence, strict=True)
            writers[ANGLES_FILE].writerows((*shared, *names, angle, sure) for names, angle, sure in rows)

        yield write
