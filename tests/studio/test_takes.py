import tomllib
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
import yaml

from barehand.capture.marker_set import load_marker_set
from barehand.capture.midi import read_notes
from barehand.capture.readers.formats import read_markers
from barehand.capture.solver.solve import solve_take
from barehand.errors import InputError
from barehand.studio.plan import StudioSettings, plan_takes
from barehand.studio.takes import record_take
from barehand.studio.truth import read_truth
from barehand_models.geometry.camera import Camera
from barehand_models.geometry.keyboard import KEY_CENTRES_MM, LOWEST_NOTE
from barehand_models.geometry.skeleton import SIDES

PLAIN = plan_takes(StudioSettings(take_seconds=1.5, video_fps=8), [])[1]
FOREIGN = replace(
    PLAIN,
    seconds=0.2,
    marker_set="phalanx-19",
    units="m",
    up_axis="z",
    distortion=(-0.25, 0.1, 0.002, -0.001, 0),
    marker_rate_hz=240,
    video_fps=60,
    time_offset_s=0.6125,
    state_time_offset=False,
    flat_hand=False,
)


def record(plan, shapes, top):
    record_take(plan, shapes, top / "takes", top / "truth")
    folder = top / "takes" / plan.name
    return folder, yaml.safe_load((folder / "take.yaml").read_text()), read_truth(top / "truth" / plan.name)


def frames_of(path):
    with av.open(path) as video:
        return np.array([frame.to_ndarray(format="gray") for frame in video.decode(video=0)], float)


@pytest.fixture(scope="module")
def recordings(hand_shapes, tmp_path_factory):
    plans = {"plain": PLAIN, "foreign": FOREIGN}
    return {
        name: (plan, *record(plan, hand_shapes, tmp_path_factory.mktemp(name)))
        for name, plan in plans.items()
    }


@pytest.mark.parametrize("name", ["plain", "foreign"])
def test_the_exported_markers_project_onto_the_markers_in_the_video(recordings, name):
    plan, folder, stated, truth = recordings[name]
    lens = tomllib.loads((folder / stated["calibration"]).read_text())["cam_0"]
    camera = Camera(
        tuple(lens["size"]),
        np.array(lens["matrix"]),
        np.array(lens["distortions"]),
        cv2.Rodrigues(np.array(lens["rotation"]))[0],
        np.array(lens["translation"]) * {"mm": 1, "m": 1000}[stated["calibration_units"]],
    )
    markers = read_markers(folder / stated["markers"])
    positions = markers.positions_mm[
        ((truth.times_s + plan.time_offset_s) * markers.rate_hz).round().astype(int)
    ]
    assert markers.names == truth.marker_names
    assert 0.1 < np.nanmean(np.linalg.norm(positions - truth.markers_mm, axis=-1)) < 0.4

    changes = np.abs(frames_of(folder / stated["video"]) - frames_of(truth.bare_video))
    assert len(changes) == len(truth.times_s)
    on_wrists = [index for index, name in enumerate(markers.names) if "wrist" in name]
    offsets = []
    for change, centres, true_centres in zip(
        changes, camera.project(positions), camera.project(truth.markers_mm), strict=True
    ):
        strong = np.argwhere(change > 25)[:, ::-1]
        assert np.linalg.norm(strong[:, None] - true_centres, axis=-1).min(axis=1).max() < 14
        for centre in filter(lambda centre: np.isfinite(centre).all(), centres[on_wrists]):
            offsets.append(strong[np.linalg.norm(strong - centre, axis=1) < 6].mean(axis=0) - centre)
    assert np.abs(np.mean(offsets, axis=0)).max() < 0.7


def test_the_papers_solver_lands_on_the_true_joints(recordings):
    plan, folder, stated, truth = recordings["plain"]
    markers, flat = (read_markers(folder / stated[key]) for key in ("markers", "flat_hand"))
    marker_set = replace(load_marker_set(stated["marker_set"]), diameter_mm=stated["marker_diameter_mm"])
    solution = solve_take(markers, marker_set, flat, stated["table_height_mm"], stated["up_axis"])
    frames = (truth.times_s * plan.marker_rate_hz).round().astype(int)
    assert 0 < np.isnan(markers.positions_mm).mean() < 0.05
    for side in SIDES:
        assert (
            np.nanmean(np.linalg.norm(solution.joints_mm[side][frames] - truth.joints_mm[side], axis=-1)) < 2
        )


def test_midi_key_depths_and_keyboard_points_agree(recordings):
    _, folder, stated, truth = recordings["plain"]
    table = np.loadtxt(folder / stated["key_depth"], delimiter=",", skiprows=1)
    notes = read_notes(folder / stated["midi"])
    assert len(notes) > 5
    for note in notes:
        assert np.interp(note.start_s + 0.005, table[:, 0], table[:, 1 + note.pitch - LOWEST_NOTE]) > 9
    lowest = truth.piano_from_world @ [*stated["keyboard_points"]["A0"], 1]
    assert lowest == pytest.approx([KEY_CENTRES_MM[0], 0, 0], abs=0.01)


def test_a_take_states_only_what_its_lab_knows(recordings):
    assert not {"time_offset_s", "flat_hand", "table_height_mm", "split"} & recordings["foreign"][2].keys()
    assert recordings["plain"][2]["time_offset_s"] == 0


def test_a_bare_take_is_its_own_truth_and_comes_out_the_same_twice(hand_shapes, tmp_path):
    plan = replace(PLAIN, bare=True, seconds=0.4, video_width=321)
    (folder, stated, truth), (again, _, _) = (record(plan, hand_shapes, tmp_path / top) for top in "ab")
    assert stated["bare"] is True
    assert truth.bare_video is None
    assert sorted(path.name for path in folder.iterdir()) == ["calibration.toml", "take.yaml", "video.mp4"]
    assert all(path.read_bytes() == (again / path.name).read_bytes() for path in folder.iterdir())
    with pytest.raises(InputError, match="truth cannot be read"):
        read_truth(folder)
