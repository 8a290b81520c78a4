import json
import runpy
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from barehand.capture.marker_set import PLACES, MarkerSet, SetMarker, load_marker_set
from barehand.capture.readers.formats import read_markers
from barehand.capture.solver.solve import solve_take
from barehand.errors import InputError
from barehand_models.geometry.skeleton import FILLED, FINGER_JOINTS, MEASURED, MISSING, SIDES, bone_lengths

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
CASES = [("paper-23", True), ("paper-23", False), ("phalanx-19", True), ("phalanx-19", False)]
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def recitals(hand_shapes):
    recital = runpy.run_path(str(BENCHMARKS / "solver.py"))["Recital"]
    return {name: recital(hand_shapes, 21, name, 3, 60) for name in ("paper-23", "phalanx-19")}


def solve(recital, flat=True, change=np.copy, table=0, up="y"):
    markers, flat_hand = (
        replace(m, positions_mm=change(m.positions_mm)) for m in (recital.exact, recital.flat_hand)
    )
    return solve_take(markers, recital.marker_set, flat_hand if flat else None, table, up)


def solve_without(recital, prefixes, frames=slice(None), flat=True):
    positions = recital.exact.positions_mm.copy()
    positions[frames, [name.startswith(prefixes) for name in recital.exact.names]] = np.nan
    markers = replace(recital.exact, positions_mm=positions)
    return solve_take(markers, recital.marker_set, recital.flat_hand if flat else None, 0, "y")


def error_mm(solution, recital):
    return np.array(
        [
            np.linalg.norm(joints - recital.joints_mm[side], axis=-1)
            for side, joints in solution.joints_mm.items()
        ]
    )


@pytest.mark.parametrize(("name", "flat"), CASES)
def test_joints_are_near_the_truth(recitals, name, flat):
    solution = solve(recitals[name], flat)
    quality = json.loads(json.dumps(solution.quality, allow_nan=False))["hands"]["left"]
    by_offsets = flat and name == "paper-23"
    assert quality["solver"] == ("offsets" if by_offsets else "kinematic")
    assert error_mm(solution, recitals[name]).mean() < (2 if by_offsets else 3)
    assert all((solution.joint_state[side] == MEASURED).all() for side in SIDES)
    assert by_offsets or np.ptp(bone_lengths(solution.joints_mm["left"]), axis=0).max() < 1e-6


@pytest.mark.parametrize(("name", "flat"), CASES)
def test_the_world_frame_does_not_matter(recitals, name, flat):
    turn = Rotation.from_euler("xz", [90, 137], degrees=True).as_matrix()
    turned = solve(recitals[name], flat, lambda points: points @ turn.T + [50, -900, 700], 700, "Z")
    for side, joints in solve(recitals[name], flat).joints_mm.items():
        assert turned.joints_mm[side] == pytest.approx(joints @ turn.T + [50, -900, 700], abs=0.05)


@pytest.mark.parametrize(("name", "flat"), CASES)
@pytest.mark.parametrize(
    ("change", "cause"),
    [(lambda p: p[..., [2, 1, 0]], "mirrored"), (lambda p: p / 1000, "units"), (lambda p: p * 10, "units")],
)
def test_mirrored_axes_and_wrong_units_are_refused(recitals, name, flat, change, cause):
    with pytest.raises(InputError, match=cause):
        solve(recitals[name], flat, change)


@pytest.mark.parametrize(("table", "up"), [(None, "y"), (0, None), (-30, "y"), (12, "y"), (0, "z")])
def test_a_wrong_table_is_refused(recitals, table, up):
    with pytest.raises(InputError, match=r"table_height_mm|up_axis") as fault:
        solve(recitals["paper-23"], table=table, up=up)
    assert fault.value.where == "flat_hand"


@pytest.mark.parametrize("name", ["paper-23", "phalanx-19"])
def test_a_lost_finger_costs_only_its_own_joints(recitals, name):
    solution = solve_without(recitals[name], "R_ring", slice(15, None))
    missing = solution.joint_state["right"] == MISSING
    assert np.array_equal(missing, np.isnan(solution.joints_mm["right"][..., 0]))
    assert missing[15:, FINGER_JOINTS[3, 1:]].all()
    assert not np.delete(missing, FINGER_JOINTS[3], axis=1).any()
    assert np.nanmean(error_mm(solution, recitals[name])) < 3


@pytest.mark.parametrize(("name", "marker"), [("paper-23", "R_index_4"), ("phalanx-19", "R_index_nail")])
def test_a_tip_without_its_marker_is_inferred_and_says_so(recitals, name, marker):
    solution = solve_without(recitals[name], marker)
    assert solution.quality["absent_markers"] == [marker]
    assert (solution.joint_state["right"][:, 8] == FILLED).all()
    assert error_mm(solution, recitals[name])[1, :, 8].mean() < 8


@pytest.mark.parametrize(("name", "flat"), CASES)
def test_a_hand_may_be_absent_or_come_late(recitals, name, flat):
    assert list(solve_without(recitals[name], "L_", flat=flat).joints_mm) == ["right"]
    late = solve_without(recitals[name], "L_", slice(0, 100), flat).joint_state["left"]
    assert (late[:100] == MISSING).all() and (late[100:] == MEASURED).all()


def test_a_set_that_misplaces_its_markers_is_refused(recitals):
    recital = recitals["phalanx-19"]
    markers = recital.marker_set.markers
    places = [marker.place for marker in markers]
    places[:15] = [places[index] for index in np.random.default_rng(0).permutation(15)]
    wrong = tuple(marker._replace(place=place) for marker, place in zip(markers, places, strict=True))
    with pytest.raises(InputError, match="marker set"):
        solve_take(recital.exact, replace(recital.marker_set, markers=wrong))


@pytest.mark.parametrize(
    ("name", "first", "second", "place"),
    [
        ("paper-23", "R_index_3", "R_index_4", "index_nail"),
        ("paper-23", "L_thumb_3", "L_thumb_4", "thumb_nail"),
        ("paper-23", "R_middle_4", "R_ring_4", "ring_nail"),
        ("paper-23", "L_wrist_radial", "L_wrist_ulnar", "wrist_ulnar"),
        ("phalanx-19", "L_ring_middle", "L_ring_nail", "ring_nail"),
        ("phalanx-19", "R_index_middle", "R_middle_middle", "index_middle"),
        ("phalanx-19", "R_hand_radial", "R_hand_ulnar", "hand_ulnar"),
    ],
)
def test_two_labels_exchanged_for_the_whole_take_are_refused(recitals, name, first, second, place):
    exact = recitals[name].exact
    names = tuple({first: second, second: first}.get(label, label) for label in exact.names)
    with pytest.raises(InputError, match=f"`{place}`.* in each other's place"):
        solve_take(replace(exact, names=names), recitals[name].marker_set)


@pytest.mark.parametrize("flat", [True, False])
def test_memory_grows_with_the_length_and_no_faster(recitals, flat):
    tracemalloc.start()
    solve(recitals["paper-23"], flat, lambda points: np.concatenate([points, points[::-1]] * 12))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6


def test_both_guitar_takes_solve_to_the_same_hands(real_data):
    marker_set = load_marker_set(BENCHMARKS / "guitar-markers.yaml")
    first, second = (
        solve_take(read_markers(path, rate_hz=120, units="mm"), marker_set).quality["hands"]
        for path in sorted((real_data / "mocap/hands/guitar").glob("*.csv"))
    )
    for side in SIDES:
        assert max(first[side]["marker_residual_mm"], second[side]["marker_residual_mm"]) < 1.2
        assert max(first[side]["missing_joint_share"], second[side]["missing_joint_share"]) < 0.005
        assert np.abs(np.subtract(first[side]["bone_lengths_mm"], second[side]["bone_lengths_mm"])).mean() < 2


def test_a_glove_with_two_markers_a_finger(real_data):
    take = read_markers(real_data / "mocap/hands/glove-qtm.tsv")
    places = {name: "hand" if "hand" in name else name.replace("tip", "nail") for name in take.names[:13]}
    places |= {name: name.replace("_middle", "_pip") for name in places if name.endswith("_middle")}
    places["thumb_middle"] = "thumb_ip"
    markers = tuple(SetMarker(name, "right", PLACES[place]) for name, place in places.items())
    quality = solve_take(take, MarkerSet("glove", 8, markers)).quality["hands"]["right"]
    assert quality["marker_residual_mm"] < 3 and quality["missing_joint_share"] < 0.05
