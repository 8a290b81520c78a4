"""Frames that keep their place in the video but do not show their moment: black ones, and repeats."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from jaxtyping import Float
from scipy.ndimage import maximum_filter1d

from barehand.capture.sync.blobs import in_picture
from barehand.capture.sync.clock import spread_frames
from barehand.capture.sync.view import View
from barehand.capture.video import VideoInfo, read_chosen

MAX_PIXELS_READ = (
    500_000_000  # 4 s of 1080p at 60 Hz; a longer video is read whole only if samples show a fault
)
BLACK, CODEC_NOISE = 24, 10  # of 255
BURSTS, BURST_FRAMES = 20, 8


def find_dropouts(
    path: Path, video: VideoInfo, view: View, times_s: Float[np.ndarray, " frames"]
) -> tuple[list[int], list[int]]:
    """The black frames and the repeated ones."""
    count = len(times_s)
    if count * video.size[0] * video.size[1] > MAX_PIXELS_READ:
        starts = np.array(spread_frames(video, 0, count - 1, BURSTS))
        bursts = (starts[:, None] + np.arange(BURST_FRAMES)).clip(max=count - 1)
        if not any(_scan(path, bursts.ravel(), view, times_s)):
            return [], []
    return _scan(path, range(count), view, times_s)


def _scan(path: Path, frames: Iterable[int], view: View, times_s: np.ndarray) -> tuple[list[int], list[int]]:
    black, followers, changes = [], [], []
    last_index = -2
    last: np.ndarray = np.empty(0)
    for frame in read_chosen(path, frames):
        grey = cv2.pyrDown(cv2.cvtColor(frame.image, cv2.COLOR_RGB2GRAY))
        if grey.max() < BLACK:
            black.append(frame.index)
            continue
        if frame.index == last_index + 1:
            followers.append(frame.index)
            changes.append(float(cv2.pyrDown(cv2.absdiff(grey, last)).max()))
        last_index, last = frame.index, grey
    if not followers:
        return black, []

    # A repeat changes far less than the frames around it, although the markers moved.
    after = np.array(followers, int)
    pixels = view.pixels(times_s[after])
    moves_px = np.linalg.norm(pixels - view.pixels(times_s[after - 1]), axis=-1)
    moves_px = np.where(in_picture(pixels, view.camera.size), np.nan_to_num(moves_px), 0)
    moved_px = np.quantile(moves_px, 0.85, axis=1)
    still = np.array(changes) <= np.minimum(CODEC_NOISE, maximum_filter1d(changes, 5) / 4)
    return black, after[still & (moved_px > max(1.2, view.diameter_px / 3))].tolist()
