"""Images and masks to and from the bytes that the sample table holds."""

import cv2
import numpy as np
from jaxtyping import UInt8

from barehand_models.geometry.crops import Image

Mask = UInt8[np.ndarray, "height width"]  # 255 on the hand


def encode_image(image: Image, quality: int = 93) -> bytes:
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def encode_mask(mask: Mask) -> bytes:
    return cv2.imencode(".png", mask)[1].tobytes()


def decode_image(encoded: bytes) -> Image:
    return np.asarray(cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_COLOR_RGB))


def decode_mask(encoded: bytes) -> Mask:
    return np.asarray(cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_GRAYSCALE))
