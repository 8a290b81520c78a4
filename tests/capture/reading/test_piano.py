import mido
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from barehand.capture.describe import describe
from barehand.capture.key_depth import read_key_depths
from barehand.capture.midi import Note, depths_of_notes, read_notes
from barehand.capture.piano_frame import find_piano, key_of
from barehand.capture.resample import interpolate, interpolate_state
from barehand.errors import InputError
from barehand_models.geometry.skeleton import FILLED, MEASURED, MISSING

# In the piano frame: E4's middle is half a white key left of the origin.
ON_KEYS = {"A0": (-599.25, 0, 0), "E4": (-11.75, 0, 0), "C8": (599.25, 0, 0), "G#4": (47, 12, -55)}


def test_notes_follow_the_tempo_and_ignore_the_pedal(tmp_path):
    tempo = mido.MidiTrack([mido.MetaMessage("set_tempo", tempo=1_000_000, time=480)])
    played = mido.MidiTrack(
        [
            mido.Message("control_change", control=64, value=127),
            mido.Message("note_on", note=60, velocity=50),
            mido.Message("note_on", note=60, velocity=70, time=480),
            mido.Message("note_on", note=60, velocity=0),
            mido.Message("note_on", note=38, channel=9),
            mido.Message("note_off", note=60, time=480),
            mido.Message("control_change", control=64, value=0, time=480),
        ]
    )
    mido.MidiFile(tracks=[tempo, played]).save(path := tmp_path / "a.mid")
    notes = read_notes(path)
    assert notes == [Note(0, 0.5, 60, 50), Note(0.5, 1.5, 60, 70)]
    assert depths_of_notes(notes, np.array([-1, 0.2, 1.4, 1.6]))[:, 39].tolist() == [0, 10, 10, 0]
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="not a whole MIDI file"):
        read_notes(path)


def test_key_depths_are_resampled_without_bridging_gaps(tmp_path):
    (path := tmp_path / "keys.csv").write_text("\ufeffTime_s;21;C4\n0;0;2\n0,01;8,5;4\n0,02;9;4\n0,9;0;0\n")
    depths = read_key_depths(path).at(np.array([-0.1, 0.005, 0.5, 0.9]))
    np.testing.assert_allclose(
        depths[:, [0, 39, 1]].T, [[np.nan, 4.25, np.nan, 0], [np.nan, 3, np.nan, 0], [np.nan] * 4]
    )
    assert describe(path)["keys"] == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time_s,1,2\n0,0,5\n", "`1`, which is no piano key"),
        ("time_s,60\n0,0\n0.01,127\n", "from 0 to 127"),
        ("time_s,60\n0,0\n0.01,0.009\n", "from 0 to 0.009"),
        ("time_s,60\n0,0\n4,9\n", "in seconds"),
        ("time_s,60\n0.01,0\n0,9\n", "line 3"),
    ],
)
def test_key_depths_in_other_units_are_refused(tmp_path, text, message):
    (path := tmp_path / "keys.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_key_depths(path)


def test_keys_by_any_name():
    assert [key_of(name) for name in ("A0", "c#4", "Db4", "61", "Bb0", "C8", "H4", "G0")] == [
        0,
        40,
        40,
        40,
        1,
        87,
        None,
        None,
    ]


@pytest.mark.parametrize("seed", range(5))
def test_the_piano_is_found_wherever_it_stands(seed):
    turn, shift = Rotation.random(rng=seed).as_matrix(), np.random.default_rng(seed).uniform(-2000, 2000, 3)
    found, residual_mm = find_piano({key: turn.T @ (at - shift) for key, at in ON_KEYS.items()}, None, "take")
    np.testing.assert_allclose(found, np.c_[turn, shift], atol=1e-6)
    assert residual_mm < 1e-6


def test_white_keys_alone_need_the_up_axis():
    z_up = {key: np.array([x, -z, y]) for key, (x, y, z) in ON_KEYS.items() if "#" not in key}
    np.testing.assert_allclose(
        find_piano(z_up, "z", "take")[0][:, :3], [[1, 0, 0], [0, 0, 1], [0, -1, 0]], atol=1e-6
    )
    with pytest.raises(InputError, match="up_axis"):
        find_piano(z_up, None, "take")


def test_points_in_other_units_are_refused():
    with pytest.raises(InputError, match="marker file's units"):
        find_piano({key: np.divide(at, 1000) for key, at in ON_KEYS.items()}, None, "take")


def test_resampling_keeps_a_sample_beside_a_gap_and_bridges_none():
    rows = np.array([-0.5, 0.25, 1 + 1e-9, 1.5, 3, 3.5, 4.1])
    values, state = (
        np.array([0, 4, np.nan, 6, 8]),
        np.array([[MEASURED, MEASURED, MISSING, MEASURED, FILLED]]).T,
    )
    np.testing.assert_allclose(interpolate(values, rows), [np.nan, 1, 4, np.nan, 6, 7, np.nan])
    assert interpolate_state(state, rows)[:, 0].tolist() == [
        MISSING,
        MEASURED,
        MEASURED,
        MISSING,
        MEASURED,
        FILLED,
        MISSING,
    ]
