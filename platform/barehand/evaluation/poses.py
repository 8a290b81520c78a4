"""Pose figures. The crop, the side and the camera come from the labels; the scale does not, EPE's aside."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from barehand.datasets.table import SampleTable
from barehand.evaluation.held_out import HeldOut
from barehand.evaluation.scores import Scores
from barehand.inference.pose import PoseModel
from barehand.project.layout import Project
from barehand_models import metrics
from barehand_models.codecs import decode_image
from barehand_models.geometry import crops
from barehand_models.geometry.angles import joint_angles
from barehand_models.geometry.rays import assumed_intrinsics
from barehand_models.geometry.skeleton import MIDDLE_MCP, MIDDLE_PIP, SIDES, bone_lengths, from_wrist

PCK_MM = 20
AUC_RANGE_MM = 0, 50


@dataclass(frozen=True)
class PoseResults:
    data: HeldOut
    joints_px: np.ndarray
    joints_mm: np.ndarray
    rightness: np.ndarray
    training: SampleTable  # where the mean pose comes from
    bone_mm: float | None  # the stored hand size of a model that has no scale of its own

    @cached_property
    def true_mm(self) -> np.ndarray:
        return from_wrist(self.data.rows.column("joints_mm"))

    @property
    def has_3d(self) -> bool:
        return bool(np.isfinite(self.true_mm).any())

    @cached_property
    def errors_mm(self) -> np.ndarray:
        return metrics.distances(self.joints_mm, self.true_mm)

    def figures(self) -> dict[str, Any]:
        rows = self.data.rows
        true_px = rows.column("joints_px")
        shares = metrics.distances(self.joints_px, true_px) / crops.hand_box(true_px)[:, 2:]
        figures = self.data.about | {"hands": len(rows), "error_2d_share": float(np.nanmean(shares))}
        if not self.has_3d:
            return figures
        is_right, mean = rows.column("side") == "right", mean_pose(self.training, rows)
        true_deg = joint_angles(self.true_mm, is_right)
        # The mean of poses that face different ways is no hand at all, so angles are averaged as angles.
        usual_deg = joint_angles(self.training.column("joints_mm"), self.training.column("side") == "right")
        end_point_errors = self._end_point_errors()
        epe_mean, epe_median = metrics.epe(end_point_errors)
        figures |= {
            "mpjpe_mm": float(np.nanmean(self.errors_mm)),
            "mean_pose_mpjpe_mm": float(np.nanmean(metrics.distances(mean, self.true_mm))),
            "mpjae_deg": metrics.mpjae(joint_angles(self.joints_mm, is_right), true_deg),
            "mean_pose_mpjae_deg": metrics.mpjae(
                np.ma.masked_invalid(usual_deg).mean(axis=0).filled(0), true_deg
            ),
            "side_accuracy": float(np.mean((self.rightness > 0.5) == is_right)),
            f"pck_{PCK_MM}mm": float(metrics.pck(self.errors_mm, np.array([PCK_MM]))[0]),
            "epe_mean_mm": epe_mean,
            "epe_median_mm": epe_median,
            "auc": metrics.auc(end_point_errors, *AUC_RANGE_MM),
        }
        if rows.has("piano_from_camera").all() and self.training.has("piano_from_camera").any():
            at_piano = metrics.distances(mean_pose(self.training, rows, at_piano=True), self.true_mm)
            figures["piano_mean_pose_mpjpe_mm"] = float(np.nanmean(at_piano))
        return figures

    def scores(self) -> Scores:
        trivial = metrics.distances(mean_pose(self.training, self.data.rows), self.true_mm)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # rows with no wrist
            return Scores.of(self.data.rows, np.nanmean(self.errors_mm, axis=1), np.nanmean(trivial, axis=1))

    def _end_point_errors(self) -> np.ndarray:
        """As 5LENet's paper has them: from the palm, and for a model without scale, at the label's."""
        predicted = self.joints_mm
        if self.bone_mm:
            predicted = predicted * bone_lengths(self.true_mm)[:, MIDDLE_PIP - 1, None, None] / self.bone_mm
        return metrics.distances(_from_palm(predicted), _from_palm(self.true_mm))


def run_pose_model(folder: Path, data: HeldOut, project: Project) -> PoseResults:
    model, poses = PoseModel(folder), []
    for row in data.rows:
        assert row.image is not None and row.joints_px is not None
        intrinsics = row.intrinsics
        if intrinsics is None:
            assert row.frame_size is not None
            intrinsics = assumed_intrinsics(*row.frame_size)
        box = crops.hand_box(row.joints_px)
        poses.append(model(decode_image(row.image), box, row.side == "right", intrinsics, row.crop))
    training = SampleTable.read(data.home, view="hand", split="train", pixels=False)
    if not training.has("joints_mm").any():  # a set that is only tested on
        training = SampleTable.read(project.cleaned, project.stills, view="hand", split="train", pixels=False)
    found = {
        name: np.array([vars(pose)[name] for pose in poses])
        for name in ("joints_px", "joints_mm", "rightness")
    }
    return PoseResults(data, training=training, bone_mm=model.facts.get("bone_mm"), **found)


def mean_pose(training: SampleTable, rows: SampleTable, at_piano: bool = False) -> np.ndarray:
    """For each row, the mean training pose of its side; of both sides, mirrored, if training lacks its own.

    `at_piano` averages in the piano's frame and turns the result to each row's camera: a harder baseline,
    as it is told where the camera stands.
    """
    poses = from_wrist(training.column("joints_mm"))
    if at_piano:
        poses = poses @ training.column("piano_from_camera")[:, :, :3].transpose(0, 2, 1)
    answers = np.zeros((len(rows), *poses.shape[1:]))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        for side in SIDES:
            own = training.column("side") == side
            mean = np.nanmean(poses[own] if own.any() else poses * [-1, 1, 1], axis=0)
            answers[rows.column("side") == side] = np.nan_to_num(mean)
    return answers @ rows.column("piano_from_camera")[:, :, :3] if at_piano else answers


def _from_palm(joints_mm: np.ndarray) -> np.ndarray:
    palm = joints_mm[:, [0, MIDDLE_MCP]].mean(axis=1, keepdims=True)
    return np.concatenate([palm, joints_mm[:, 1:]], axis=1) - palm
