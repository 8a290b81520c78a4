import numpy as np
import pytest

NAMES = ("L thumb", "Zeigefinger_ü", "Anna:tip")


def _lines(format, positions):
    def rows(missing, scale=1, first=None, second=lambda index: f"{index / 100:.3f}"):
        for index, frame in enumerate(positions):
            cells = [missing if np.isnan(value) else f"{value * scale:.6f}" for value in frame.ravel()]
            yield cells if first is None else [str(first + index), second(index), *cells]

    spaced = [cell for name in NAMES for cell in (name, "", "")]
    if format == "motive":
        solved = ["0.1", "0.2", "0.3", "0.9"]
        return [
            f"Format Version,1.23,Take Name,a,Capture Frame Rate,200,Export Frame Rate,100.0,"
            f"Total Exported Frames,{len(positions)},Length Units,Meters".split(","),
            [""],
            ["", "Type", *["Rigid Body Marker"] * 4, *["Marker"] * 9],
            ["", "Name", *[NAMES[0]] * 4, *np.repeat(NAMES, 3)],
            ["", "ID", *["1"] * 13],
            ["", "", *["Position"] * 3, "Marker Quality", *["Position"] * 9],
            ["Frame", "Time (Seconds)", *"XYZ", "", *"XYZ" * 3],
            *(row[:2] + solved + row[2:] for row in rows("", 0.001, first=0)),
        ]
    if format == "trc":
        return [
            ["PathFileType", "4", "(X/Y/Z)", "a.trc"],
            ["DataRate", "CameraRate", "NumFrames", "NumMarkers", "Units"],
            ["100.0", "100.0", str(len(positions)), "3", "cm"],
            ["Frame#", "Time", *spaced],
            ["", "", *(f"{axis}{n}" for n in "123" for axis in "XYZ")],
            [""],
            *rows("", 0.1, first=1),
        ]
    if format.startswith("qtm"):
        head = [["NO_OF_FRAMES", str(len(positions))], ["FREQUENCY", "100"], ["MARKER_NAMES", *NAMES]]
        columns = ["Frame", "Time", *(f"{name} {axis}" for name in NAMES for axis in "XYZ")]
        return [*head, columns, *rows("NULL", first=1)] if format == "qtm" else [*head, *rows("0.000")]
    if format == "vicon":
        return [
            *(["Devices"], ["1000"], ["Frame", "Sub Frame", "Fx"], ["1", "0", "0.5"], [""]),
            *(
                ["Trajectories"],
                ["100"],
                ["", "", *spaced],
                ["Frame", "Sub Frame", *"XYZ" * 3],
                ["", "", *["mm"] * 9],
            ),
            *rows("", first=1, second=lambda _: "0"),
            *([""], ["Segments"], ["100"]),
        ]
    return [[f"{name}-{axis}" for name in NAMES for axis in "XYZ"], *rows("nan")]


@pytest.fixture
def names():
    return NAMES


@pytest.fixture
def positions():
    rng = np.random.default_rng(0)
    positions = rng.uniform(-1500, 1500, (40, 3, 3))
    positions[rng.random((40, 3)) < 0.2] = np.nan
    return positions


@pytest.fixture(params=["motive", "trc", "qtm", "qtm-bare", "vicon", "plain"])
def format(request):
    return request.param


@pytest.fixture
def export(tmp_path, positions):
    """Writes `positions` at 100 Hz as a vendor would, or with its rows or its text edited."""

    def write(
        format, separator=None, rows=lambda rows: rows, text=lambda text: text, path=tmp_path / "markers.csv"
    ):
        separator = separator or ("\t" if format.startswith(("trc", "qtm")) else ",")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            text("".join(separator.join(row) + "\n" for row in rows(_lines(format, positions)))).encode()
        )
        return path

    return write
