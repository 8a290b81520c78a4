import struct

import c3d
import numpy as np
import pytest

from barehand.capture.readers.formats import read_markers
from barehand.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:No analog data")


def write(path, positions, labels, scale=-1.0):
    """By the `c3d` package, which shares no code with the reader."""
    writer = c3d.Writer(point_rate=240, point_scale=scale, point_units="mm")
    writer.set_point_labels(labels)
    for frame in positions:
        points = np.zeros((len(frame), 5), np.float32)
        points[:, :3], points[:, 3] = np.nan_to_num(frame), -1 * np.isnan(frame[:, 0])
        writer.add_frames([(points, np.zeros((0, 0)))])
    with path.open("wb") as file:
        writer.write(file)
    return path


def lengthened(path, positions, **parameters):
    """A short float file's header over new data, with the header's last frame at its 16-bit limit."""
    content = bytearray(path.read_bytes())
    data_at = (struct.unpack_from("<H", content, 16)[0] - 1) * 512
    struct.pack_into("<H", content, 8, 0xFFFF)
    for name, value in parameters.items():
        at = content.index(name.encode()) + len(name) + 3
        struct.pack_into("<I", content, at + 1 + content[at], value)
    data = np.pad(positions, ((0, 0), (0, 0), (0, 1))).astype("<f4").tobytes()
    path.write_bytes(content[:data_at] + data + bytes(-len(data) % 512))
    return path


@pytest.mark.parametrize("scale", [-1.0, 0.05])
def test_floats_and_integers(tmp_path, positions, scale):
    markers = read_markers(write(tmp_path / "a.c3d", positions, ["Tip", "Tip", "*2"], scale))
    assert (markers.names, markers.rate_hz, markers.notes) == (("Tip", "Tip (2)", "*2"), 240, ())
    np.testing.assert_allclose(markers.positions_mm, positions, atol=0.06)


@pytest.mark.parametrize("parameters", [{"ACTUAL_END_FIELD": 70_001}, {}])
def test_more_than_65535_frames_are_read_whole(tmp_path, parameters):
    positions = np.random.default_rng(0).uniform(1, 900, (70_001, 2, 3))
    markers = read_markers(
        lengthened(write(tmp_path / "a.c3d", positions[:2], ["a", "b"]), positions, **parameters)
    )
    np.testing.assert_allclose(markers.positions_mm, positions, atol=1e-3)
    assert not markers.notes


def test_a_file_cut_anywhere_is_refused_or_says_so(tmp_path, positions):
    path = write(tmp_path / "a.c3d", positions, ["a", "b", "c"])
    whole, lengths = path.read_bytes(), set()
    for length in range(0, len(whole), 23):
        path.write_bytes(whole[:length])
        try:
            markers = read_markers(path)
        except InputError:
            continue
        lengths.add(frames := len(markers.positions_mm))
        np.testing.assert_allclose(markers.positions_mm, positions[:frames], atol=1e-3)
        assert frames == len(positions) or "promises 40" in markers.notes[0]
    assert len(lengths) > 30


def test_a_corrupt_header_never_gives_a_traceback(tmp_path, positions):
    path = write(tmp_path / "a.c3d", positions, ["a", "b", "c"])
    whole, rng, refused = np.fromfile(path, np.uint8), np.random.default_rng(0), 0
    for _ in range(500):
        content = whole.copy()
        content[[rng.integers(24), *rng.integers(512, 1100, 3)]] = rng.integers(256, size=4)
        content.tofile(path)
        try:
            read_markers(path)
        except InputError:
            refused += 1
    assert refused
