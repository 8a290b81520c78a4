import zipfile

import numpy as np
import pytest
import scipy.io

import barehand
from barehand.datasets.table import SampleTable
from barehand.inference.media import write_png
from barehand_models.codecs import decode_mask
from barehand_models.geometry import crops
from support import CAMERA, stick_hand


def yolo_set(
    root, layout="{kind}/{split}", line=lambda values: " ".join(values) + "\n", splits=("train", "val")
):
    for split in splits:
        for frame in range(25 if split == "train" else 3):
            image, hand = stick_hand(frame)
            write_png(root / layout.format(kind="images", split=split) / f"{frame}.png", image)
            points = np.column_stack([(hand.joints_px + 0.5) / CAMERA.size, np.arange(21) != 4])
            labels = root / layout.format(kind="labels", split=split)
            labels.mkdir(parents=True, exist_ok=True)
            (labels / f"{frame}.txt").write_bytes(line(["0", *"1111", *map(str, points.ravel())]).encode())
    return root


@pytest.mark.parametrize("layout", ["{kind}/{split}", "{split}/{kind}"])
@pytest.mark.parametrize("line", [" ".join, lambda values: "\ufeff\r\n" + "\t".join(values) + " \r\n\r\n"])
def test_yolo_labels_land_on_the_hand_and_val_is_only_tested_on(project, tmp_path, layout, line):
    imported = barehand.import_set("yolo", yolo_set(tmp_path / "photos", layout, line), project=project)
    assert imported.hands == {"train": 23, "val": 2, "test": 3}
    row, expected = (
        SampleTable.read(imported.folder, view="hand", split="train")[10],
        stick_hand(10)[1].joints_px,
    )
    expected[4] = np.nan
    np.testing.assert_allclose(row.joints_px, expected, atol=1e-3)
    assert row.side is None and row.joints_mm is None and not row.simulated and row.joint_state[4] == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (lambda values: " ".join(values[:5]), "line 1 has 5 values"),
        (lambda values: " ".join(values).replace(".", ","), "not numbers"),
        (lambda values: " ".join(str(float(value) * 300) for value in values), "in pixels"),
        (lambda values: "", "no image has a labelled hand"),
    ],
)
def test_bad_yolo_labels_are_named_and_nothing_is_imported(project, tmp_path, line, cause):
    with pytest.raises(barehand.InputError, match=cause):
        barehand.import_set("yolo", yolo_set(tmp_path / "photos", line=line, splits=["val"]), project=project)
    assert not list(project.imported.iterdir())


def test_a_second_set_of_one_name_does_not_replace_the_first(project, tmp_path):
    barehand.import_set("yolo", yolo_set(tmp_path / "a/photos", splits=["val"]), project=project)
    with pytest.raises(barehand.InputError, match="already imported"):
        barehand.import_set("yolo", yolo_set(tmp_path / "b/photos", splits=["val"]), project=project)


def test_rhd_joints_are_reordered_and_in_millimetres(project, tmp_path):
    image, hand = stick_hand(0)
    tip_first = [0, *(base + step for base in range(1, 21, 4) for step in (3, 2, 1, 0))]
    xyz = np.vstack([np.full((21, 3), 9.0), hand.joints_mm[tip_first] / 1000])
    uv_vis = np.column_stack(
        [np.vstack([np.full((21, 2), -99), hand.joints_px[tip_first]]), np.arange(42) >= 21]
    )
    write_png(tmp_path / "rhd/evaluation/color/00007.png", image)
    frame = {"xyz": xyz, "uv_vis": uv_vis, "K": CAMERA.matrix}
    scipy.io.savemat(tmp_path / "rhd/evaluation/anno_evaluation.mat", {"frame6": frame, "frame7": frame})
    imported = barehand.import_set("rhd", tmp_path / "rhd", project=project)
    (row,) = SampleTable.read(imported.folder, view="hand", split="test")
    np.testing.assert_allclose(row.joints_mm, hand.joints_mm, atol=1e-3)
    assert row.side == "right" and "1 of the 2 evaluation images are not there" in imported.notes


def test_real_rhd_joints_project_onto_its_2d_joints_and_its_masks(project, real_data, tmp_path):
    zipfile.ZipFile(real_data / "public-sets/rhd.zip").extractall(tmp_path / "rhd")
    hands = SampleTable.read(
        barehand.import_set("rhd", tmp_path / "rhd", project=project).folder, view="hand"
    )
    on_mask = []
    for row in hands:
        projected = row.joints_mm[:, :2] / row.joints_mm[:, 2:] * row.intrinsics[:2] + row.intrinsics[2:]
        np.testing.assert_allclose(projected, row.joints_px, atol=0.5)
        x, y = crops.apply(row.crop, row.joints_px).round().astype(int).T
        on_mask.append((decode_mask(row.mask)[y, x] > 127).mean())
    assert len(hands) >= 55 and np.mean(on_mask) > 0.8
