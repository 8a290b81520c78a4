"""What the report shows of one take."""

from typing import Any

import cv2
import numpy as np

from barehand.capture.video import read_chosen
from barehand.datasets.label_folder import QUALITY, ROWS
from barehand.datasets.table import SampleTable
from barehand.datasets.takes import take_named
from barehand.evaluation.pictures import spread
from barehand.files import read_json
from barehand.inference.drawing import draw_skeleton
from barehand.project.layout import Project
from barehand.reports.charts import data_uri
from barehand_models.codecs import encode_image
from barehand_models.geometry import crops
from barehand_models.sample import Sample

TILE_PX, TILES = 260, 4
TIMELINE_CELLS = 500


def take_page(project: Project, name: str) -> dict[str, Any]:
    quality = read_json(project.labels / name / QUALITY)
    hands = SampleTable.read(project.labels / name / ROWS, view="hand", pixels=False)
    # Neighbouring rows are a frame's two hands: show them in turn.
    shown = [
        hands[index + (index + number) % 2] for number, index in enumerate(spread(len(hands) - 1, TILES))
    ]
    rows, video = {row.frame: row for row in shown}, take_named(project, name).video
    tiles = [_labelled_tile(frame.image, rows[frame.index]) for frame in read_chosen(video, rows)]
    cleaned = [
        each.view_through(_view(row), TILE_PX)
        for row in rows.values()
        for each in SampleTable.read(
            *sorted((project.cleaned / name).glob("*.parquet")),
            view="hand",
            frames=range(row.frame, row.frame + 1),
        )
        if each.side == row.side
    ]
    strips = [np.hstack(strip) for strip in (tiles, cleaned) if len(strip) == len(tiles) > 0]
    markers = quality["capture"]["markers"]
    return {
        "name": name,
        "subject": quality["subject"],
        "splits": sorted(set(hands.column("split"))),
        "hands": len(hands),
        "picture": data_uri(encode_image(np.vstack(strips), 75), "jpeg") if strips else None,
        "gaps": {
            marker: _bars(gaps, markers["frames"]) for marker, gaps in markers["repair"]["gaps"].items()
        },
        **quality["capture"],
    }


def _view(row: Sample) -> crops.Affine:
    assert row.joints_px is not None
    return crops.crop_around(crops.hand_box(row.joints_px), 1.3, TILE_PX)


def _labelled_tile(image: crops.Image, row: Sample) -> crops.Image:
    assert row.joints_px is not None and row.markers_px is not None
    crop = _view(row)
    tile = crops.warp(image, crop, (TILE_PX, TILE_PX))
    draw_skeleton(tile, crops.apply(crop, row.joints_px), colour=(86, 180, 233))
    for marker in row.markers_px[np.isfinite(row.markers_px).all(axis=1)]:
        centre = np.round(16 * crops.apply(crop, marker[:2]).clip(-1e5, 1e5)).astype(int).tolist()
        radius = round(16 * (marker[2] * crops.scale_of(crop) + 2))
        cv2.circle(tile, centre, radius, (0, 230, 120), 1, cv2.LINE_AA, shift=4)
    return tile


def _bars(gaps: list[dict[str, Any]], frames: int) -> list[tuple[int, int, bool]]:
    """Start, length and whether filled, in cells: a bounded number of bars however many gaps there are."""
    bars = {
        (
            gap["start"] * TIMELINE_CELLS // frames,
            max(1, (gap["stop"] - gap["start"]) * TIMELINE_CELLS // frames),
            gap["filled"],
        )
        for gap in gaps
    }
    return sorted(bars, key=lambda bar: (not bar[2], bar))
