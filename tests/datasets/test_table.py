import dataclasses

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from barehand.datasets.table import SampleTable, to_arrow, write_samples
from barehand.errors import InputError


def test_rows_come_back_as_written(rows, tmp_path):
    joints = rows["hand"][0].joints_mm.copy()
    joints[4] = np.nan
    written = [
        dataclasses.replace(rows["hand"][0], joints_mm=joints, markers_px=np.ones((5, 3))),
        dataclasses.replace(rows["hand"][1], joints_mm=None, side=None, split="val"),
        dataclasses.replace(rows["scene"][0], hands=np.empty((0, 4))),
    ]
    assert write_samples(tmp_path / "a.parquet", iter(written)) == 3
    for before, after in zip(written, SampleTable.read(tmp_path), strict=True):
        np.testing.assert_equal(dataclasses.asdict(after), dataclasses.asdict(before))
    hands = SampleTable.read(tmp_path, view="hand")
    assert np.isnan(hands.column("joints_mm")).any(axis=-1).sum(axis=1).tolist() == [1, 21]
    assert len(SampleTable.read(tmp_path, view="hand", split="val", frames=range(1, 2))) == 1


def test_a_failed_write_leaves_nothing(rows, tmp_path):
    def failing():
        yield rows["hand"][0]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_samples(tmp_path / "a.parquet", failing())
    assert not list(tmp_path.iterdir())


def test_foreign_and_newer_tables_are_refused(tmp_path):
    pq.write_table(pa.table({"a": [1]}), tmp_path / "foreign.parquet")
    pq.write_table(
        to_arrow([]).replace_schema_metadata({"barehand.sample_table": "99"}), tmp_path / "new.parquet"
    )
    with pytest.raises(InputError, match="not a sample table"):
        SampleTable.read(tmp_path / "foreign.parquet")
    with pytest.raises(InputError, match="Upgrade"):
        SampleTable.read(tmp_path / "new.parquet")
