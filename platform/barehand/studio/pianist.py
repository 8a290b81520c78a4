"""Turn a score into motion: wrists that travel, fingertips that meet their keys, and keys that sink."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from barehand.studio import rig
from barehand.studio.curves import resample, smooth, smoothstep, wander
from barehand.studio.fingering import ATTACK_S, RELEASE_S, finger, middle_mm
from barehand.studio.hand import MIRRORS, Hand
from barehand.studio.music import Score, Stroke
from barehand.studio.piano import KEY_FRONTS_MM, KEY_TOPS_MM, sinking
from barehand.studio.rig import Pose
from barehand_models.geometry.keyboard import IS_BLACK, KEY_CENTRES_MM, KEY_COUNT, KEY_TRAVEL_MM
from barehand_models.geometry.skeleton import SIDES, TIPS, Side

_CURVED_DEG = np.array(
    [[27, 24, 10, 14], [18, 7, 38, 19], [19, 0, 41, 20], [17, -6, 39, 19], [15, -15, 28, 16]]
)
_STRIKE_Z_MM = np.array([-12.0, -42.0, -48.0, -43.0, -27.0])  # where each finger meets a white key
_BLACK_Z_MM = KEY_FRONTS_MM.min()
_WRIST_RATE_HZ = 30
_BODY_STIFFNESS = np.array([0.12, 0.2, 0.12, 0.35, 0.25, 0.3, 1, 1])


@dataclass(frozen=True)
class Performance:
    strokes: Score  # as played, with fingers
    times_s: Float[np.ndarray, " frames"]
    poses: dict[Side, Float[np.ndarray, "frames 28"]]

    def pose(self, side: Side, times_s: np.ndarray) -> Pose:
        return resample(times_s, self.times_s, self.poses[side])

    def key_depths_mm(self, times_s: np.ndarray) -> Float[np.ndarray, "frames 88"]:
        depths = np.zeros((len(times_s), KEY_COUNT))
        for stroke in self.strokes["left"] + self.strokes["right"]:
            depths[:, stroke.key] = np.maximum(depths[:, stroke.key], _depth_mm(stroke, times_s))
        return depths


def perform(
    score: Score, hands: dict[Side, Hand], seconds: float, rate_hz: float, rng: np.random.Generator
) -> Performance:
    times_s = np.arange(int(seconds * rate_hz) + 2) / rate_hz
    size = np.linalg.norm(hands["right"].rig.joints_mm[TIPS[2]]) / 178
    played = {side: finger(score[side], MIRRORS[side][0], float(size)) for side in SIDES}
    paths = {side: _path(played[side], MIRRORS[side][0], times_s) for side in SIDES}
    for side, other in (SIDES, SIDES[::-1]):
        if not played[side]:  # an idle hand keeps out of the other's way
            paths[side][:, 0] = max(120, 170 - paths[other][:, 0].min())
    # Each path is in its own hand's mirror, so their sum is the room between the hands.
    over = smooth(smoothstep(paths["left"][:, 0] + paths["right"][:, 0], 125, 55), 0.04 * rate_hz)
    style = _Style.draw(rng)
    poses = {
        side: _Player(hands[side], played[side], paths[side], times_s, style).move(
            over * (side == "left"), rng
        )
        for side in SIDES
    }
    return Performance({side: [s for chord in played[side] for s in chord] for side in SIDES}, times_s, poses)


def _depth_mm(stroke: Stroke, times_s: np.ndarray) -> np.ndarray:
    down = smoothstep(times_s, stroke.start_s - ATTACK_S, stroke.start_s)
    return KEY_TRAVEL_MM * down * smoothstep(times_s, stroke.end_s + RELEASE_S, stroke.end_s)


def _reach_in_mm(chord: list[Stroke]) -> float:
    """How far the hand moves towards the fallboard to reach this chord's black keys."""
    return min([0, *(_BLACK_Z_MM - 12 - _STRIKE_Z_MM[s.finger] for s in chord if IS_BLACK[s.key])])


def _path(played: list[list[Stroke]], mirror: float, times_s: np.ndarray) -> Float[np.ndarray, "frames 2"]:
    """Where the middle of the hand is along the keyboard, and how far it has moved in."""
    knots = [] if played else [(0.0, 0.0, 0.0)]
    for chord, next_s in zip(played, [*(chord[0].start_s for chord in played[1:]), np.inf], strict=False):
        place, start_s = (middle_mm(chord, KEY_CENTRES_MM * mirror), _reach_in_mm(chord)), chord[0].start_s
        leave_s = max(start_s, min(max(stroke.end_s for stroke in chord), next_s - 0.15))
        knots += [(start_s - ATTACK_S, *place), (leave_s, *place)]
    table = np.array(knots)
    return smooth(resample(times_s, table[:, 0], table[:, 1:]), 0.07 / times_s[1])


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
        tilt = rng.normal((7, 0, -3), (4, 4, 3))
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
        keys_mm, busy = self._key_points()
        easy = self._at_ease(over, busy, rng)
        step = max(1, round(1 / self.times_s[1] / _WRIST_RATE_HZ))
        targets = self._targets(easy, keys_mm, busy)[::step]
        weights = (0.04 + busy[::step] ** 2)[..., None]

        def misses(pose: Pose) -> np.ndarray:
            return ((self.hand.rig.tips(pose) - targets) * weights).reshape(*pose.shape[:-1], -1)

        # The whole arm first finds a way to the keys; it is then steadied, and the fingers do the rest.
        stiffness = np.append(_BODY_STIFFNESS, np.full(20, 0.14))
        low, high = (
            np.append(np.full(8, -np.inf), rig.DIGIT_LOW),
            np.append(np.full(8, np.inf), rig.DIGIT_HIGH),
        )
        change = rig.solve(misses, easy[::step], stiffness, (low, high), steps=4) - easy[::step]
        pose = easy + smooth(resample(self.times_s, self.times_s[::step], change), 0.02 / self.times_s[1])
        return self.hand.rig.reach(_sympathetic(pose, easy), self._targets(pose, keys_mm, busy, easy))

    def _key_points(self) -> tuple[Float[np.ndarray, "frames 5 3"], Float[np.ndarray, "frames 5"]]:
        """Where its keys want each fingertip, and how much they want it there, from 0 to 1."""
        times_s = self.times_s
        points, busy = np.zeros((len(times_s), 5, 3)), np.zeros((len(times_s), 5))
        reaches = {stroke: _reach_in_mm(chord) for chord in self.played for stroke in chord}
        for digit in range(5):
            if not (strokes := sorted(stroke for stroke in reaches if stroke.finger == digit)):
                continue
            keys = np.array([stroke.key for stroke in strokes])
            spans_s = np.array([(stroke.start_s - ATTACK_S, stroke.end_s + RELEASE_S) for stroke in strokes])
            inward = np.interp(spans_s[:, 0], times_s, self.path_mm[:, 1])
            z = _STRIKE_Z_MM[digit] + np.minimum(inward, [reaches[stroke] for stroke in strokes])
            tops = np.column_stack([KEY_CENTRES_MM[keys] * MIRRORS[self.hand.side][0], KEY_TOPS_MM[keys], z])
            knots_s = np.maximum.accumulate((spans_s + np.array([0.012, -0.012])).ravel())
            points[:, digit] = resample(times_s, knots_s, tops.repeat(2, axis=0))
            away_s = np.maximum(spans_s[:, :1] - times_s, times_s - spans_s[:, 1:]).min(axis=0)
            depths = np.array([_depth_mm(stroke, times_s) for stroke in strokes]) * sinking(keys, z)[:, None]
            lift = self.style.lift_mm * smoothstep(away_s, 0, 0.07)
            points[:, digit, 1] += self.hand.pads_mm[TIPS[digit]] + lift - depths.max(axis=0)
            busy[:, digit] = smoothstep(away_s, 0.14, 0)
        return points, busy

    def _at_ease(self, over: np.ndarray, busy: np.ndarray, rng: np.random.Generator) -> Pose:
        """The hand as it would travel, sway and fidget if no finger had to meet a key."""
        times_s, style, (along, inward) = self.times_s, self.style, self.path_mm.T
        fidget = wander(rng, times_s, (5, 4), 0.9) * (5, 2, 5, 3) + wander(rng, times_s, (1, 4), 0.5) * (
            4,
            0,
            7,
            4,
        )
        fidget[:, 1:, 3] += 0.4 * fidget[:, 1:, 2]
        fidget[..., 1] += wander(rng, times_s, (1,), 0.6) * (6, 2.5, 0, -2, -4.5)
        pose = rig.with_digits(np.zeros(rig.POSE_SIZE), style.curve_deg + style.liveliness * fidget)
        arm_yaw = np.degrees(np.arctan2(style.elbow_mm - 0.62 * along, 300))
        pose[:, rig.PITCH : rig.ROLL + 1] = (
            style.tilt_deg + wander(rng, times_s, (3,), 0.6) * 3.5 * style.liveliness
        )
        pose[:, rig.YAW] += 0.55 * arm_yaw - 3
        pose[:, rig.PITCH] -= 24 * over
        pose[:, rig.ARM_YAW] = arm_yaw
        pose[:, rig.ARM_PITCH] = rng.uniform(-5, 5) - 8 * over

        steady = self.hand.rig.tips(rig.with_digits(pose, np.broadcast_to(style.curve_deg, fidget.shape)))
        idle = smooth(1 - busy.max(axis=1), 0.08 / times_s[1])
        height = (
            9
            + style.lift_mm / 2
            - inward / 5
            + idle**2 * (25 + 45 * over)
            + 2 * wander(rng, times_s, (), 0.8)
        )
        middle = np.column_stack([along, height, _STRIKE_Z_MM[1:4].mean() + inward])
        pose[:, rig.POSITION] = middle - steady[:, 1:4].mean(axis=1)
        return pose

    def _targets(
        self, pose: Pose, keys_mm: np.ndarray, busy: np.ndarray, easy: Pose | None = None
    ) -> np.ndarray:
        """A busy fingertip goes to its key. An idle one goes where the hand takes it, but above the keys."""
        idle = self.hand.rig.tips(pose if easy is None else _sympathetic(pose, easy))
        floor = KEY_TOPS_MM.max() * smoothstep(idle[..., 2], _BLACK_Z_MM + 16, _BLACK_Z_MM + 4)
        floor += self.hand.pads_mm[TIPS] + 1
        idle[..., 1] = floor + 3 * np.logaddexp(0, (idle[..., 1] - floor) / 3)
        return idle + busy[..., None] * (keys_mm - idle)


def _sympathetic(pose: Pose, easy: Pose) -> Pose:
    """Fingers share tendons and webs, so each follows its neighbours' bending and makes way for their reach."""
    angles = rig.digits(pose).copy()
    change = angles[:, 1:] - rig.digits(easy)[:, 1:]
    angles[:, 2:] += 0.25 * change[:, :-1]
    angles[:, 1:-1] += 0.25 * change[:, 1:]
    for inner in (1, 2, 3):
        crowding = np.maximum(angles[:, inner + 1, 1] - angles[:, inner, 1] - 2, 0)
        angles[:, inner, 1] += crowding / 2
        angles[:, inner + 1, 1] -= crowding / 2
    return rig.with_digits(pose, angles)
