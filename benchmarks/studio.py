"""Time a sample of the studio's work on one core. The last line is JSON."""

import json
import tempfile
import time
from pathlib import Path

import cv2

from barehand.studio.plan import StudioSettings, plan_stills, plan_takes
from barehand.studio.shapes import extract_shapes
from barehand.studio.stills import render_stills
from barehand.studio.takes import record_take


def main(folder: Path) -> None:
    cv2.setNumThreads(1)
    settings, shapes = StudioSettings(), folder / "shapes.npz"
    takes, stills = plan_takes(settings, []), plan_stills(settings)
    some_takes, some_stills = takes[::11], stills[::20]

    start = time.process_time()
    extract_shapes(shapes)
    extracted = time.process_time()
    for take in some_takes:
        record_take(take, shapes, folder / "takes", folder / "truth")
    recorded = time.process_time()
    rows = sum(1 for plan in some_stills for _ in render_stills(plan, shapes))
    take_s, row_s = (recorded - extracted) / len(some_takes), (time.process_time() - recorded) / rows

    figures = {
        "shapes_s": extracted - start,
        "video_frame_ms": 1000 * take_s / (settings.take_seconds * settings.video_fps),
        "still_ms": 1000 * row_s,
    }
    print(json.dumps({name: round(value, 1) for name, value in figures.items()}))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
