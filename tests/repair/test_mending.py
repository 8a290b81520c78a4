import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from barehand.capture.markers import Markers
from barehand.capture.repair.file import repair_markers
from barehand.capture.repair.mend import mend
from barehand_models.geometry.skeleton import FILLED, MEASURED, MISSING
from planted_faults import same, with_gaps, with_swaps, without_labels

pytestmark = pytest.mark.filterwarnings("error")
B1, B3, C1, C3 = 4, 6, 7, 9


def mended(take, positions):
    return mend(replace(take, positions_mm=positions), {name: i for i, name in enumerate(take.names)})


def error_mm(repaired, take):
    return np.linalg.norm(repaired.markers.positions_mm - take.positions_mm, axis=-1)


@pytest.mark.parametrize("rate_hz", [15, 30, 120, 240])
def test_a_sound_take_is_unchanged_however_far_markers_step(wave, rate_hz):
    take = wave(rate_hz=rate_hz)
    repaired = mended(take, take.positions_mm)
    assert np.array_equal(repaired.markers.positions_mm, take.positions_mm)
    assert (repaired.state == MEASURED).all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("hidden_s", [0, 0.1])
def test_swaps_are_undone_even_behind_gaps(wave, seed, hidden_s):
    take = wave(seed)
    faulty = with_swaps(take, np.random.default_rng(seed), 10, (0.01, 1.5), hidden_s).positions_mm
    repaired = mended(take, faulty)
    seen = np.isfinite(faulty[..., 0])
    assert repaired.report["swapped_samples"] == (seen & ~same(faulty, take.positions_mm)).sum() > 200
    assert same(repaired.markers.positions_mm, take.positions_mm)[seen].all()


@pytest.mark.parametrize(("start", "stop"), [(0, 150), (400, 401), (400, 960), (700, 960), (120, 800)])
def test_whole_fingers_swapped_at_either_end_or_for_most_of_the_take(wave, start, stop):
    take = wave()
    faulty = take.positions_mm.copy()
    faulty[start:stop, B1 : C3 + 1] = np.roll(faulty[start:stop, B1 : C3 + 1], 3, axis=1)
    repaired = mended(take, faulty)
    assert np.array_equal(repaired.markers.positions_mm, take.positions_mm)
    assert {"marker": "B1", "start": start, "stop": stop, "found_as": "C1"} in repaired.report["swaps"]


def test_a_swap_at_the_start_and_another_later_do_not_rename_markers(wave):
    take = wave()
    faulty = take.positions_mm.copy()
    faulty[:240, [B3, C3]], faulty[400:640, [B3, B1]] = faulty[:240, [C3, B3]], faulty[400:640, [B1, B3]]
    assert np.array_equal(mended(take, faulty).markers.positions_mm, take.positions_mm)


def test_a_label_that_jumps_to_its_neighbour_is_given_back(wave):
    take = wave()
    faulty = take.positions_mm.copy()
    faulty[300:340, B3], faulty[300:340, C3] = faulty[300:340, C3], np.nan
    repaired = mended(take, faulty)
    assert (repaired.state[300:340, [B3, C3]] == [FILLED, MEASURED]).all()
    assert error_mm(repaired, take).max() < 1


@pytest.mark.parametrize("swapped", [np.s_[:180], np.s_[20:430], np.s_[300:600], np.s_[700:]])
@pytest.mark.parametrize("neighbour", [B3, C3 - 1])
def test_a_seldom_seen_label_does_not_keep_its_neighbours_samples(wave, swapped, neighbour):
    take = wave()
    take.positions_mm[np.r_[:70, 120:620, 680:960], C3] = np.nan
    faulty = take.positions_mm.copy()
    faulty[swapped, [neighbour, C3]] = faulty[swapped, [C3, neighbour]]
    seen = np.isfinite(take.positions_mm[..., 0])
    assert same(mended(take, faulty).markers.positions_mm, take.positions_mm)[seen].all()


@pytest.mark.parametrize(("swapped", "notes"), [(np.s_[100:300], 0), (np.s_[:500], 1), (np.s_[150:800], 1)])
def test_a_swap_so_long_that_either_naming_may_be_right_gets_a_note(wave, swapped, notes):
    take = wave()
    faulty = take.positions_mm.copy()
    faulty[swapped, [B3, C3]] = faulty[swapped, [C3, B3]]
    assert ["`B3` and `C3`" in note for note in mended(take, faulty).report["notes"]] == [True] * notes


def test_a_ghost_under_a_label_is_rejected(wave):
    take = wave()
    faulty = take.positions_mm.copy()
    faulty[500:504, B3] += [0, 15, 35]
    repaired = mended(take, faulty)
    assert repaired.report["ghost_samples"] == 4
    assert error_mm(repaired, take).max() < 1


def test_ten_frames_are_splined_and_more_follow_the_neighbours(wave):
    take = wave()
    faulty = take.positions_mm.copy()
    faulty[100:110, B3] = faulty[300:311, C3] = faulty[500:620, C1] = faulty[:30, 0] = np.nan
    repaired = mended(take, faulty)
    known = np.flatnonzero(np.isfinite(faulty[:, B3, 0]))
    spline = CubicSpline(known, faulty[known, B3])(np.arange(100, 110))
    assert repaired.markers.positions_mm[100:110, B3] == pytest.approx(spline)
    assert (repaired.report["spline_samples"], repaired.report["neighbour_samples"]) == (10, 161)
    assert np.array_equal(repaired.state == FILLED, np.isnan(faulty[..., 0]))
    assert error_mm(repaired, take)[:, [0, C1, C3]].max() < 0.5
    assert json.loads(json.dumps(repaired.report))["gaps"]["C1"] == [
        {"start": 500, "stop": 620, "filled": True}
    ]


@pytest.mark.parametrize("lost", [np.s_[300:400], np.s_[20:, B3], np.s_[300:420, B1 : B3 + 1]])
def test_what_cannot_be_recovered_stays_missing(wave, lost):
    take = wave()
    faulty = take.positions_mm.copy()
    faulty[lost] = np.nan
    repaired = mended(take, faulty)
    assert (repaired.state[lost] == MISSING).mean() > 0.6
    assert np.array_equal(repaired.state == MISSING, np.isnan(repaired.markers.positions_mm[..., 0]))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("hand_leaves", [False, True])
def test_fragments_are_labelled_among_ghosts(wave, seed, hand_leaves):
    rng = np.random.default_rng(seed)
    take = with_gaps(wave(seed), rng, 40, (0.01, 0.4))
    if hand_leaves:
        take.positions_mm[450:600] = np.nan
    repaired, report = repair_markers(without_labels(take, rng, 0.05, 0.3))
    seen = np.isfinite(take.positions_mm[..., 0])
    assert same(repaired.positions_mm[:, :16], take.positions_mm)[seen].mean() > 0.995
    assert np.isfinite(repaired.positions_mm[:, 16:, 0]).sum() == report["ghost_samples"] > 0.045 * seen.sum()


@pytest.mark.parametrize("seed", range(40))
def test_tiny_and_ragged_takes_keep_their_samples(wave, seed):
    rng = np.random.default_rng(seed)
    positions = (
        wave(seconds=1).positions_mm[: rng.choice([1, 2, 3, 7, 60]), : rng.choice([1, 2, 3, 9])].copy()
    )
    positions[rng.random(positions.shape[:2]) < rng.choice([0, 0.3, 0.8])] = np.nan
    positions[0, 0] = [300, -200, 800] if np.isnan(positions[..., 0]).all() else positions[0, 0]
    repaired, _ = repair_markers(Markers(tuple("abcdefghi"[: positions.shape[1]]), positions, 120))
    assert same(repaired.positions_mm, positions)[np.isfinite(positions[..., 0])].all()
