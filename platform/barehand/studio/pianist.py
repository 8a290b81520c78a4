"""Turn a score into motion: wrists that travel, fingertips that meet their keys, and keys that sink."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from jaxtyping import Float

from barehand.studio import rig
from barehand.studio.curves import resample, smooth, smoothstep, wander
from barehand.studio.fingering import ATTACK_S, RELEASE_S, finger, middle_mm
from barehand.studio.hand import MIRRORS, Hand
from barehand.studio.music import Score, Stroke
from barehand.studio.piano import KEY_FRONTS_MM, KEY_TOPS_MM, sinking
from barehand.studio.rig import Pose
from barehand_models.geometry.keyboard import KEY_CENTRES_MM, KEY_COUNT, KEY_TRAVEL_MM
from barehand_models.geometry.skeleton import SIDES, TIPS, Side

_CURVED_DEG = np.array(
    [[27, 24, 8, 12], [24, 7, 32, 16], [23, 0, 35, 17], [22, -6, 33, 16], [24, -15, 23, 14]]
)
_FINGERS_Z_MM = -44.0  # where the three long fingers meet the white keys
_BLACK_Z_MM = KEY_FRONTS_MM.min()
_WRIST_RATE_HZ = 30
_CARE = (1, 1, 0.55)  # a fingertip may slide along its key
# How unwilling each part of a pose is to change, in millimetres of a fingertip's miss.
_STIFFNESS = np.array([0.1, 0.16, 0.1, 0.3, 0.2, 0.25, 1, 1, *[0.12] * 4, *[0.14, 0.22, 0.16, 0.22] * 4])


@dataclass(frozen=True)
class Performance:
    strokes: Score  # as played, with fingers
    times_s: Float[np.ndarray, " frames"]
    poses: dict[Side, Float[np.ndarray, "frames 28"]]

    def pose(self, side: Side, times_s: np.ndarray) -> Pose:
        return resample(times_s, self.times_s, self.poses[side])

    def key_depths_mm(self, times_s: np.ndarray) -> Float[np.ndarray, "frames 88"]:
        """At rising times."""
        strokes = [stroke for side in SIDES for stroke in self.strokes[side]]
        return _depths_mm(strokes, times_s, [stroke.key for stroke in strokes], KEY_COUNT)


def perform(
    score: Score, hands: dict[Side, Hand], seconds: float, rate_hz: float, rng: np.random.Generator
) -> Performance:
    times_s = np.arange(int(seconds * rate_hz) + 2) / rate_hz
    size = np.linalg.norm(hands["right"].rig.joints_mm[TIPS[2]]) / 178
    played = {side: finger(score[side], MIRRORS[side][0], float(size)) for side in SIDES}
    style = _Style.draw(rng)
    tips_z = hands["right"].rig.tips(rig.with_digits(np.zeros(rig.POSE_SIZE), style.curve_deg))[:, 2]
    tips_z += _FINGERS_Z_MM - tips_z[1:4].mean()
    paths = {side: _path(played[side], MIRRORS[side][0], tips_z, times_s) for side in SIDES}
    for side, other in (SIDES, SIDES[::-1]):
        if not played[side]:  # an idle hand keeps out of the other's way
            paths[side][:, 0] = max(120, 170 - paths[other][:, 0].min())
    # Each path is in its own hand's mirror, so their sum is the room between the hands.
    over = smooth(smoothstep(paths["left"][:, 0] + paths["right"][:, 0], 125, 55), 0.04 * rate_hz)
    poses = {
        side: _Player(hands[side], played[side], paths[side], times_s, style).move(
            over * (side == "left"), rng
        )
        for side in SIDES
    }
    return Performance({side: [s for chord in played[side] for s in chord] for side in SIDES}, times_s, poses)


def _depths_mm(strokes: list[Stroke], times_s: np.ndarray, columns: list[int], width: int) -> np.ndarray:
    """How far each stroke has its key down, in the stroke's column of a table of (frames, width)."""
    depths = np.zeros((len(times_s), width))
    for stroke, column, touch in zip(
        strokes, columns, np.searchsorted(times_s, _contacts_s(strokes)), strict=True
    ):
        now = times_s[slice(*touch)]
        down = smoothstep(now, stroke.start_s - ATTACK_S, stroke.start_s)
        down *= smoothstep(now, stroke.end_s + RELEASE_S, stroke.end_s)
        depths[slice(*touch), column] = np.maximum(depths[slice(*touch), column], KEY_TRAVEL_MM * down)
    return depths


def _reach_in_mm(chord: list[Stroke], tips_z_mm: np.ndarray) -> float:
    """How far the hand moves towards the fallboard so that every finger is well on its key."""
    return min([0, *(KEY_FRONTS_MM[stroke.key] - 14 - tips_z_mm[stroke.finger] for stroke in chord)])


def _path(
    played: list[list[Stroke]], mirror: float, tips_z_mm: np.ndarray, times_s: np.ndarray
) -> np.ndarray:
    """Where the middle of the hand is along the keyboard, and how far it has moved in."""
    knots = [] if played else [(0.0, 0.0, 0.0)]
    for chord, next_s in zip(played, [*(chord[0].start_s for chord in played[1:]), np.inf], strict=False):
        place, start_s = (
            (middle_mm(chord, KEY_CENTRES_MM * mirror), _reach_in_mm(chord, tips_z_mm)),
            chord[0].start_s,
        )
        leave_s = max(start_s, min(max(stroke.end_s for stroke in chord), next_s - 0.15))
        knots += [(start_s - ATTACK_S, *place), (leave_s, *place)]
    table = np.array(knots)
    path = resample(times_s, table[:, 0], table[:, 1:])
    # The hand moves in before a black key and out after it, so that smoothing leaves it far enough in.
    path[:, 1:] = cv2.erode(path[:, 1:].copy(), np.ones((2 * round(0.11 / times_s[1]) + 1, 1), np.uint8))
    return smooth(path, 0.07 / times_s[1])


@dataclass(frozen=True)
class _Style:
    curve_deg: np.ndarray
    tilt_deg: np.ndarray
    lift_mm: float
    liveliness: float
    elbow_mm: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "_Style":
        curve = _CURVED_DEG * np.array([1, 1, *[rng.uniform(0.6, 1.2)] * 2]) + rng.normal(
            0, (3, 1.5, 3, 3), (5, 4)
        )
        tilt = rng.normal((9, 0, -3), (4, 4, 3))
        return cls(curve, tilt, rng.uniform(5, 14), rng.uniform(0.7, 1.4), rng.uniform(90, 160))


@dataclass(frozen=True)
class _Player:
    """One hand, in the mirror that makes it a right hand."""

    hand: Hand
    played: list[list[Stroke]]
    path_mm: np.ndarray
    times_s: np.ndarray
    style: _Style

    def move(self, over: np.ndarray, rng: np.random.Generator) -> Pose:
        """`over` is 1 while this hand is above the other."""
        times_s, skeleton = self.times_s, self.hand.rig
        away_s = np.column_stack([_away_s(self._strokes(digit), times_s) for digit in range(5)])
        busy = smoothstep(away_s, 0.13, 0)[..., None]
        easy = self._at_ease(over, away_s.min(axis=1), rng)
        natural = skeleton.tips(easy)
        keys_mm = np.stack(
            [self._key_points(digit, natural[:, digit], away_s[:, digit]) for digit in range(5)], 1
        )

        def targets(pose: Pose) -> np.ndarray:
            idle = self._above_keys(skeleton.tips(pose))
            return idle + busy * (keys_mm - idle)

        # The whole arm first finds a way to the keys; it is then steadied, and the fingers do the rest.
        coarse = np.s_[:: max(1, round(1 / times_s[1] / _WRIST_RATE_HZ))]
        weights = (0.12 + busy[coarse] ** 2) * _CARE
        change = _in_parts(self._lean, easy[coarse], targets(easy)[coarse], weights) - easy[coarse]
        change = smooth(resample(times_s, times_s[coarse], change), 0.022 / times_s[1])
        pose = _sympathetic(easy + change, rig.digits(change))
        pose = _in_parts(partial(skeleton.reach, care=_CARE), pose, targets(pose))
        return smooth(pose, 0.005 / times_s[1])

    def _lean(self, easy: Pose, targets_mm: np.ndarray, weights: np.ndarray) -> Pose:
        def misses(pose: Pose) -> np.ndarray:
            return ((self.hand.rig.tips(pose) - targets_mm) * weights).reshape(*pose.shape[:-1], -1)

        return rig.solve(misses, easy, _STIFFNESS, rig.POSE_BOUNDS, steps=5)

    def _strokes(self, digit: int) -> list[Stroke]:
        return [stroke for chord in self.played for stroke in chord if stroke.finger == digit]

    def _key_points(self, digit: int, natural_mm: np.ndarray, away_s: np.ndarray) -> np.ndarray:
        """The fingertip's way from key to key. `natural_mm` is where the hand would carry it."""
        times_s, strokes = self.times_s, self._strokes(digit)
        if not strokes:
            return natural_mm
        keys, spans_s = np.array([stroke.key for stroke in strokes]), _contacts_s(strokes)
        z = resample(spans_s.mean(axis=1), times_s, natural_mm)[:, 2]
        z = z.clip(-135, KEY_FRONTS_MM[keys] - 12)
        x = KEY_CENTRES_MM[keys] * MIRRORS[self.hand.side][0]
        tops = np.column_stack([x, KEY_TOPS_MM[keys], z]).repeat(2, axis=0)
        knots_s = np.maximum.accumulate((spans_s + np.array([0.015, -0.015])).ravel())
        # On a key the tip stays still. Off it, it travels with the hand.
        carried = natural_mm * (1, 0, 1)
        travelling = carried + resample(times_s, knots_s, tops - resample(knots_s, times_s, carried))
        points = resample(times_s, knots_s, tops)
        points += smoothstep(away_s, -0.015, 0.06)[:, None] * (travelling - points)
        depths = _depths_mm(strokes, times_s, [0] * len(keys), 1)[:, 0]
        depths *= np.interp(times_s, knots_s, sinking(keys, z).repeat(2))
        lift = self.style.lift_mm * smoothstep(away_s, 0, 0.07)
        points[:, 1] += self.hand.pads_mm[TIPS[digit]] + lift - depths
        points[:, 2] -= 0.3 * lift  # a finger uncurls as it rises
        return points

    def _at_ease(self, over: np.ndarray, away_s: np.ndarray, rng: np.random.Generator) -> Pose:
        """The hand as it would travel, sway and fidget if no finger had to meet a key."""
        times_s, style, (along, inward) = self.times_s, self.style, self.path_mm.T
        fidget = wander(rng, times_s, (5, 4), 0.9) * (5, 2, 4, 3)
        fidget += wander(rng, times_s, (1, 4), 0.5) * (3, 0, 6, 3)
        fidget[:, 1:, 3] += 0.4 * fidget[:, 1:, 2]
        fidget[..., 1] += wander(rng, times_s, (1,), 0.6) * (5, 2, 0, -1.5, -4)
        pose = rig.with_digits(np.zeros(rig.POSE_SIZE), style.curve_deg + style.liveliness * fidget)
        arm_yaw = np.degrees(np.arctan2(style.elbow_mm - 0.62 * along, 300))
        sway = 3.5 * style.liveliness * wander(rng, times_s, (3,), 0.6)
        pose[:, rig.PITCH : rig.ROLL + 1] = style.tilt_deg + sway
        pose[:, rig.YAW] += 0.55 * arm_yaw
        pose[:, rig.PITCH] -= 22 * over
        pose[:, rig.ARM_YAW] = arm_yaw
        pose[:, rig.ARM_PITCH] = rng.uniform(-5, 5) - 8 * over

        steady = self.hand.rig.tips(rig.with_digits(pose, np.broadcast_to(style.curve_deg, fidget.shape)))
        resting = smooth(smoothstep(away_s, 0.03, 0.2), 0.04 / times_s[1])
        hover = 13 - inward / 4 + 2 * wander(rng, times_s, (), 0.8)
        middle = np.column_stack([along, hover + resting * (18 + 60 * over), _FINGERS_Z_MM + inward])
        pose[:, rig.POSITION] = middle - steady[:, 1:4].mean(axis=1)
        return pose

    def _above_keys(self, tips_mm: np.ndarray) -> np.ndarray:
        floor = KEY_TOPS_MM.max() * smoothstep(tips_mm[..., 2], _BLACK_Z_MM + 10, _BLACK_Z_MM)
        floor += self.hand.pads_mm[TIPS]
        lift = 2 * np.logaddexp(0, (floor - tips_mm[..., 1]) / 2)
        return tips_mm + lift[..., None] * (0, 1, -0.6)


def _contacts_s(strokes: list[Stroke]) -> Float[np.ndarray, "strokes 2"]:
    return np.reshape([(stroke.start_s - ATTACK_S, stroke.end_s + RELEASE_S) for stroke in strokes], (-1, 2))


def _away_s(strokes: list[Stroke], times_s: np.ndarray) -> np.ndarray:
    """The time to or since the nearest touch of a key, up to a second. Negative during one."""
    away_s = np.ones(len(times_s))
    for touch_s, leave_s in _contacts_s(strokes):
        near = slice(*np.searchsorted(times_s, (touch_s - 1, leave_s + 1)))
        away_s[near] = np.minimum(away_s[near], np.maximum(touch_s - times_s[near], times_s[near] - leave_s))
    return away_s


def _in_parts(work: Callable[..., Pose], *series: np.ndarray) -> Pose:
    """Frames are solved independently, so a long take need not be in memory at once."""
    parts = range(0, len(series[0]), 512)
    return np.concatenate([work(*(each[start : start + 512] for each in series)) for start in parts])


def _sympathetic(pose: Pose, effort_deg: np.ndarray) -> Pose:
    """Fingers share tendons and webs: each follows its neighbours' bending and makes way for their reach."""
    angles = rig.digits(pose).copy()
    angles[:, 2:] += 0.25 * effort_deg[:, 1:-1]
    angles[:, 1:-1] += 0.25 * effort_deg[:, 2:]
    for inner in (1, 2, 3, 2, 1):
        crowding = np.maximum(angles[:, inner + 1, 1] - angles[:, inner, 1], 0)
        angles[:, inner, 1] += crowding / 2
        angles[:, inner + 1, 1] -= crowding / 2
    return rig.with_digits(pose, angles)
