import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from barehand.capture.readers.formats import read_markers
from barehand.capture.repair.file import repair_file, repair_markers
from barehand.capture.repair.report import summary
from barehand.capture.trc import write_trc
from barehand.cli.repair import repair
from barehand.errors import InputError
from planted_faults import same

TRIALS = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/repair.py"))


def test_the_command_mends_a_plain_csv_in_metres(wave, tmp_path):
    take = wave(seconds=3)
    faulty = take.positions_mm.copy()
    faulty[100:160, [6, 9]], faulty[200:230, 12] = faulty[100:160, [9, 6]], np.nan
    header = ",".join(f"{name}-{axis}" for name in take.names for axis in "XYZ")
    np.savetxt(tmp_path / "in.csv", faulty.reshape(360, -1) / 1000, delimiter=",", header=header, comments="")
    app = typer.Typer()
    app.command()(repair)
    arguments = [
        str(tmp_path / "in.csv"),
        "-o",
        str(tmp_path / "new/out.trc"),
        "--rate",
        "120",
        "--units",
        "m",
    ]
    assert "120  moved back" in CliRunner().invoke(app, arguments).output
    written = read_markers(tmp_path / "new/out.trc")
    assert (written.names, written.rate_hz) == (take.names, 120)
    assert same(written.positions_mm, take.positions_mm)[np.isfinite(faulty[..., 0])].all()
    assert written.positions_mm[200:230, 12] == pytest.approx(take.positions_mm[200:230, 12], abs=1)


def test_names_frames_and_empty_tracks_survive(wave, tmp_path):
    take = wave(seconds=1)
    take.positions_mm[:, [2, -1]] = np.nan
    names = ("Zoë:tip 1", "nan", "never seen", "Unlabeled 12", *take.names[4:])
    write_trc(tmp_path / "in.trc", replace(take, names=names, first_frame=57, rate_hz=119.88))
    repair_file(tmp_path / "in.trc", tmp_path / "out.TRC")
    written = read_markers(tmp_path / "out.TRC")
    assert (written.names, written.first_frame, written.rate_hz) == (names, 57, 119.88)
    assert written.positions_mm == pytest.approx(take.positions_mm, abs=1e-5, nan_ok=True)


def test_what_reading_trimmed_or_overruled_is_said(wave, tmp_path):
    write_trc(tmp_path / "in.trc", wave(seconds=1))
    (tmp_path / "in.trc").write_bytes((tmp_path / "in.trc").read_bytes()[:20_000])
    said = summary(repair_file(tmp_path / "in.trc", tmp_path / "out.trc", rate_hz=100))
    assert "the header promises 120 frames" in said and "is read at 100 Hz" in said


@pytest.mark.parametrize(
    ("output", "cause"),
    [("in.trc", "overwritten"), ("link.trc", "overwritten"), ("out.c3d", "TRC"), ("in.trc/a.trc", "written")],
)
def test_bad_outputs_are_refused_and_the_input_is_kept(wave, tmp_path, output, cause):
    write_trc(tmp_path / "in.trc", wave(seconds=1))
    (tmp_path / "link.trc").symlink_to(tmp_path / "in.trc")
    before = (tmp_path / "in.trc").read_bytes()
    with pytest.raises(InputError, match=cause):
        repair_file(tmp_path / "in.trc", tmp_path / output)
    assert (tmp_path / "in.trc").read_bytes() == before


@pytest.mark.parametrize("name", ["Arpeggio", "BendDual"])
def test_faults_planted_in_the_guitar_takes(real_data, name):
    take = read_markers(real_data / f"mocap/hands/guitar/{name}.csv", rate_hz=120, units="mm")
    rng = np.random.default_rng(7)
    swaps, gaps = TRIALS["swaps"](take, rng, 0), TRIALS["gaps"](take, rng, 0.25)
    labels = TRIALS["labels"](take, rng, 0, 0.05)
    assert swaps["mended"] >= 0.99 * swaps["swapped"] > 0
    assert swaps["moved"] <= 0.002 * swaps["good"]
    assert gaps["filled"] >= 0.99 * gaps["planted"]
    assert gaps["error"] < min(0.5 * gaps["filled"], gaps["spline"] / 3)
    assert labels["right"] >= max(0.995 * labels["wanted"], labels["greedy"])


@pytest.mark.parametrize(
    ("neighbour", "start", "stop"),
    [("R-D2", 13, 549), ("R-D2", 0, 180), ("R-C1", 22, 436), ("R-E1", 1584, 1958)],
)
def test_swaps_with_the_guitarists_mostly_hidden_nail(real_data, neighbour, start, stop):
    take = read_markers(real_data / "mocap/hands/guitar/Arpeggio.csv", rate_hz=120, units="mm")
    pair, faulty = [take.names.index(name) for name in ("R-D1", neighbour)], take.positions_mm.copy()
    faulty[start:stop, pair] = faulty[start:stop, pair[::-1]]
    kept = same(repair_markers(replace(take, positions_mm=faulty))[0].positions_mm, take.positions_mm)
    assert kept[np.isfinite(take.positions_mm[..., 0])].all()


@pytest.mark.parametrize(
    "name",
    ["hands/glove-qtm.tsv", "hands/synthetic-right.trc", "formats/motek.trc", "formats/phasespace.c3d"],
)
def test_real_files_keep_their_samples(real_data, name):
    take = read_markers(real_data / "mocap" / name, units="mm")
    kept = same(repair_markers(take)[0].positions_mm, take.positions_mm)
    assert kept[np.isfinite(take.positions_mm[..., 0])].mean() > 0.9995
