"""Smooth steps, smoothing and smooth noise, in one dimension and in two."""

import cv2
import numpy as np
from jaxtyping import Float


def smoothstep(values: np.ndarray, start: float, end: float) -> np.ndarray:
    """0 at `start` and before it, 1 at `end` and beyond it. Either may be the greater."""
    share = np.clip((values - start) / (end - start), 0, 1)
    return share * share * (3 - 2 * share)


def bell(values: np.ndarray, width: float) -> np.ndarray:
    return np.exp(-np.square(values / width))


def smooth(series: Float[np.ndarray, "frames ..."], sigma_frames: float) -> np.ndarray:
    columns = series.reshape(len(series), -1).astype(float)
    kernel = (1, 2 * int(np.ceil(3 * sigma_frames)) + 1)
    blurred = cv2.GaussianBlur(columns, kernel, 0, sigmaY=sigma_frames, borderType=cv2.BORDER_REPLICATE)
    return blurred.reshape(series.shape)


def resample(
    times_s: np.ndarray, known_s: np.ndarray, series: Float[np.ndarray, "known columns"]
) -> np.ndarray:
    return np.stack([np.interp(times_s, known_s, column) for column in series.T], axis=-1)


def wander(rng: np.random.Generator, times_s: np.ndarray, shape: tuple[int, ...], hz: float) -> np.ndarray:
    """Signals of (frames, *shape) that drift at about this frequency, with unit variance."""
    speeds = 2 * np.pi * hz * rng.uniform(0.3, 1.7, (*shape, 4))
    phases = rng.uniform(0, 2 * np.pi, speeds.shape)
    return np.sin(np.multiply.outer(times_s, speeds) + phases).sum(axis=-1) / np.sqrt(2)


def noise(rng: np.random.Generator, shape: tuple[int, ...], grain: float, stretch: float = 1) -> np.ndarray:
    """An image of blobs `grain` pixels wide and `stretch` times as tall, with about unit variance."""
    height, width = shape[:2]
    cells = (int(height / grain / stretch) + 2, int(width / grain) + 2, *shape[2:])
    return cv2.resize(rng.standard_normal(cells, np.float32), (width, height), interpolation=cv2.INTER_CUBIC)


def look_up(image: np.ndarray, texels: Float[np.ndarray, "count 2"]) -> np.ndarray:
    """Bilinear samples of an image that is mirrored beyond its edges."""
    rows = np.zeros((len(texels) // 1024 + 1, 1024, 2), np.float32)  # OpenCV limits a map's sides
    rows.reshape(-1, 2)[: len(texels)] = texels
    found = cv2.remap(image, rows, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return found.reshape(-1, *image.shape[2:])[: len(texels)]
