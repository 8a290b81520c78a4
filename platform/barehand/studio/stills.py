"""Labelled stills of bare hands: crops for the pose networks and the remover, and scenes for the locator."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from barehand.datasets import rows
from barehand.studio.backgrounds import clutter
from barehand.studio.curves import look_up
from barehand.studio.gestures import endless_gestures
from barehand.studio.hand import Hand, make_hands
from barehand.studio.hand_shapes import HandShapes, load_shapes
from barehand.studio.lighting import draw_lighting
from barehand.studio.music import improvise
from barehand.studio.pianist import perform
from barehand.studio.piano import build_piano
from barehand.studio.plan import Sitting, StillsPlan
from barehand.studio.render import Actor, Backdrop, shoot
from barehand.studio.rig import turn
from barehand.studio.sensor import Sensor
from barehand.studio.view import View, aim, window
from barehand_models.geometry import crops
from barehand_models.geometry.angles import unit
from barehand_models.geometry.camera import Camera
from barehand_models.geometry.keyboard import KEY_COUNT
from barehand_models.geometry.skeleton import SIDES, Side
from barehand_models.sample import Sample

_CROPS_AT_KEYS, _SCENES_AT_KEYS, _EMPTY_SCENES = 0.35, 0.5, 0.12
_LEAST_SEEN = 0.7  # the share of joints that no arm, other hand or piano may hide
_ASPECTS = (16 / 9, 16 / 9, 16 / 9, 4 / 3, 3 / 2, 1, 3 / 4, 9 / 16)
_RECITAL_S, _RECITAL_RATE_HZ = 3.0, 12
_UP = np.array([0.0, 1.0, 0.0])


def render_stills(plan: StillsPlan, shapes_path: Path) -> Iterator[Sample]:
    for sitting in plan.sittings:
        photographer = _Photographer(sitting, load_shapes(shapes_path))
        for frame in range(sitting.hands):
            yield photographer.crop(frame, plan.crop_px)
        for frame in range(sitting.hands, sitting.hands + sitting.scenes):
            yield photographer.scene(frame, plan.scene_px)


@dataclass(frozen=True)
class _Posed:
    side: Side
    actor: Actor
    joints_mm: np.ndarray

    def moved(self, rotation: np.ndarray, centre_mm: np.ndarray) -> "_Posed":
        """Turned about its middle, which then goes to `centre_mm`."""
        middle = self.joints_mm.mean(axis=0)
        vertices, joints = (
            (part - middle) @ rotation.T + centre_mm for part in (self.actor.vertices_mm, self.joints_mm)
        )
        return _Posed(self.side, Actor(self.actor.hand, vertices.astype(np.float32)), joints)

    def labels(self, camera: Camera) -> rows.Hand:
        return rows.Hand(camera.project(self.joints_mm), self.side, camera.from_world(self.joints_mm))


def _may_show(hand: _Posed, camera: Camera) -> bool:
    """Whether a hand or its arm comes near enough to the picture to be in it or to shade it."""
    size = np.array(camera.size)
    return bool(
        (np.abs(camera.project(hand.actor.vertices_mm[::8]) - size / 2) < 0.7 * size).all(axis=1).any()
    )


class _Photographer:
    def __init__(self, sitting: Sitting, shapes: HandShapes) -> None:
        self.sitting = sitting
        self.rng = rng = np.random.default_rng(sitting.subject.seed)
        self.hands: dict[Side, Hand] = make_hands(shapes, rng, sitting.subject.tone, jewellery=True)
        self.gestures = endless_gestures(self.hands["right"], rng)
        score = improvise(rng, _RECITAL_S, crossing=rng.random() < 0.12)
        self.recital = perform(score, self.hands, _RECITAL_S, _RECITAL_RATE_HZ, rng)

    def crop(self, frame: int, crop_px: int) -> Sample:
        while (row := self._try_crop(frame, crop_px)) is None:
            pass
        return row

    def _try_crop(self, frame: int, crop_px: int) -> Sample | None:
        """Rendered at its stored size, through a window of a wider camera. None if much of it is hidden."""
        rng, side = self.rng, SIDES[frame % 2]
        if rng.random() < _CROPS_AT_KEYS:
            playing, depths_mm = self._playing()
            posed = sorted(playing, key=lambda hand: hand.side != side)
            offset = self._above_keys() * rng.uniform(450, 1200)
        else:
            posed, depths_mm = [self._gesturing(side)], None
            offset = unit(rng.normal(0, (0.8, 1, 0.55))) * rng.uniform(380, 1100)
        target = posed[0].joints_mm.mean(axis=0) + rng.normal(0, 0.08 * np.linalg.norm(offset), 3)
        wide = aim((1, 1), 1000, target, offset, self._roll(at_keys=depths_mm is not None))
        box = crops.hand_box(wide.project(posed[0].joints_mm))
        camera = window(wide, crops.crop_around(box, crops.STORED_MARGIN, crop_px), (crop_px, crop_px))
        posed = [hand for hand in posed if _may_show(hand, camera)]
        image, mask = self._photograph(posed, camera, depths_mm)
        labels = posed[0].labels(camera)
        if mask is None or np.mean(look_up(mask, labels.joints_px) > 0) < _LEAST_SEEN:
            return None
        row = rows.hand_row(labels, crop_px, intrinsics=camera.intrinsics, **self._columns(frame))
        return row.cut_from(image, mask)

    def scene(self, frame: int, scene_px: int) -> Sample:
        rng = self.rng
        aspect = rng.choice(_ASPECTS)
        size = round(scene_px * min(aspect, 1)), round(scene_px / max(aspect, 1))
        focal, empty = scene_px * rng.uniform(0.7, 1.6), rng.random() < _EMPTY_SCENES
        if rng.random() < _SCENES_AT_KEYS:
            posed, depths_mm = self._playing()
            across_mm = np.exp(rng.uniform(np.log(520), np.log(1500)))
            middle = np.mean([hand.joints_mm for hand in posed], axis=(0, 1))
            target = middle + rng.normal(0, across_mm * np.array([0.08, 0, 0.06]))
            camera = aim(
                size, focal, target, self._above_keys() * across_mm * focal / scene_px, self._roll(True)
            )
            if rng.random() < 0.2:
                posed = [posed[rng.integers(2)]]
        else:
            camera, depths_mm = aim(size, focal, np.zeros(3), unit(rng.normal(0, (1, 0.3, 1))), 0), None
            posed = self._waving(camera)
        posed = [] if empty else posed
        image, _ = self._photograph(
            posed, camera, depths_mm if posed or depths_mm is None else np.zeros(KEY_COUNT)
        )
        seen = [labels for hand in posed if (labels := hand.labels(camera)).in_view(size)]
        return rows.scene_row(seen, size, scene_px, **self._columns(frame)).cut_from(image)

    def _columns(self, frame: int) -> dict[str, Any]:
        name = self.sitting.subject.name
        return {
            "source": "renders",
            "simulated": True,
            "split": self.sitting.split,
            "subject": name,
            "take": name,
            "frame": frame,
        }

    def _pose(self, side: Side, pose: np.ndarray) -> _Posed:
        hand = self.hands[side]
        return _Posed(side, Actor(hand, hand.vertices(pose)), hand.joints(pose))

    def _gesturing(self, side: Side) -> _Posed:
        return self._pose(side, next(self.gestures))

    def _playing(self) -> tuple[list[_Posed], np.ndarray]:
        moment = self.rng.integers(len(self.recital.times_s))
        posed = [self._pose(side, self.recital.poses[side][moment]) for side in SIDES]
        return posed, self.recital.key_depths_mm(self.recital.times_s[[moment]])[0]

    def _waving(self, camera: Camera) -> list[_Posed]:
        """One hand or two, anywhere in the picture, at any size, and not on top of each other."""
        rng, size = self.rng, np.array(camera.size)
        sides = [SIDES[index] for index in rng.permutation(2)[: rng.integers(1, 3)]]
        span_px = size.min() * np.exp(rng.uniform(np.log(0.16), np.log(0.85 / len(sides))))
        places = rng.uniform(0.12, 0.88, (16, len(sides), 2)) * size
        places = places[np.argmax(np.linalg.norm(places[:, 0] - places[:, -1], axis=-1) > 0.8 * span_px)]
        posed = []
        for side, place in zip(sides, places, strict=True):
            depth = camera.intrinsics[0] * 170 / span_px * rng.uniform(0.9, 1.15)
            centre = np.linalg.solve(camera.matrix, [*place, 1]) * max(depth, 260) - camera.translation_mm
            facing = (
                turn(2, rng.uniform(0, 360)) @ turn(0, 90 + rng.normal(0, 28)) @ turn(2, rng.uniform(0, 360))
            )
            posed.append(self._gesturing(side).moved(camera.rotation.T @ facing, centre @ camera.rotation))
        return posed

    def _above_keys(self) -> np.ndarray:
        """A direction to the camera: mostly overhead, else from the player's side or from either end."""
        if self.rng.random() < 0.6:
            return unit(self.rng.normal(_UP, (0.2, 0, 0.22)))
        return unit(self.rng.uniform((-1.8, 0.7, -0.45), (1.8, 1, 0.9)))

    def _roll(self, at_keys: bool) -> float:
        if at_keys and self.rng.random() < 0.7:
            return 180 * self.rng.integers(2) + self.rng.normal(0, 6)
        return self.rng.uniform(0, 360)

    def _photograph(
        self, posed: list[_Posed], camera: Camera, depths_mm: np.ndarray | None
    ) -> tuple[crops.Image, np.ndarray | None]:
        """The picture and its first hand's mask: at a keyboard with these key depths, or else in a room."""
        rng, view, shape = self.rng, View(camera), camera.size[::-1]
        if depths_mm is not None:
            lighting = draw_lighting(rng, rng.normal(0.03, 0.1), spread=1.3, front=_UP)
            backdrop = build_piano(rng, digital=rng.random() < 0.5).render(camera, lighting, depths_mm, 1.5)
        else:
            front = (
                unit(0.5 * _UP - camera.rotation[2])
                if abs(camera.rotation[2, 1]) < 0.5
                else -camera.rotation[2]
            )
            lighting = draw_lighting(rng, rng.normal(0.03, 0.1), spread=2, front=front)
            backdrop = Backdrop(255 * clutter(rng, shape))
            if posed and rng.random() < 0.3:  # a wall or a table, near enough to take a shadow
                behind = max(
                    camera.from_world(hand.actor.vertices_mm)[hand.actor.hand.is_hand > 0, 2].max()
                    for hand in posed
                )
                backdrop = backdrop._replace(
                    depth_mm=np.full(shape, behind + rng.uniform(10, 80), np.float32)
                )
        sensor = Sensor(
            rng, camera.size, blur_px=0.3 + min(rng.exponential(0.17), 0.8), grain=rng.exponential(1.5)
        )
        if not posed:
            return sensor.expose(backdrop.image.round().astype(np.uint8)), None
        shot = shoot([hand.actor for hand in posed], view, lighting, backdrop)
        return sensor.expose(shot.picture()), shot.mask(0)
