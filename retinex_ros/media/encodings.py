"""The pixels of a sensor_msgs/Image as an OpenCV array, without ROS."""

from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from retinex_ros.errors import RetinexError


class ImageMessage(Protocol):
    height: int
    width: int
    encoding: str
    is_bigendian: int
    step: int
    data: Any


class Layout(NamedTuple):
    channels: int
    sample_bytes: int
    to_bgr: int | None


_ORDERS = {
    "mono": (1, None),
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
}
LAYOUTS = {
    f"{order}{8 * sample_bytes}": Layout(channels, sample_bytes, to_bgr)
    for order, (channels, to_bgr) in _ORDERS.items()
    for sample_bytes in (1, 2)
}
LAYOUTS |= {"8UC1": LAYOUTS["mono8"], "8UC3": LAYOUTS["bgr8"]}


def decode(image: ImageMessage) -> NDArray[Any]:
    """Return mono or BGR at the message's own depth. The result may share the message's memory."""
    layout = LAYOUTS.get(image.encoding)
    if layout is None:
        raise RetinexError(f"encoding {image.encoding!r} is not supported; these are: {', '.join(LAYOUTS)}")
    data, row_bytes = np.frombuffer(image.data, np.uint8), image.width * layout.channels * layout.sample_bytes
    described = f"a {image.width}x{image.height} {image.encoding} frame"
    if not image.width or not image.height:
        raise RetinexError(f"{described} has no pixels")
    if image.step < row_bytes:
        raise RetinexError(f"{described} needs a step of {row_bytes} or more, not {image.step}")
    if data.size != image.step * image.height:
        raise RetinexError(
            f"{described} with step {image.step} needs {image.step * image.height} bytes, not {data.size}"
        )

    rows = np.ascontiguousarray(data.reshape(image.height, image.step)[:, :row_bytes])
    samples = rows.view(f"{'>' if image.is_bigendian else '<'}u{layout.sample_bytes}")
    pixels = samples.astype(f"=u{layout.sample_bytes}", copy=False)
    if layout.channels > 1:
        pixels = pixels.reshape(image.height, image.width, layout.channels)
    return pixels if layout.to_bgr is None else cv2.cvtColor(pixels, layout.to_bgr)


def encoding_of(frame: NDArray[Any]) -> str:
    """The ROS name for a mono or BGR array."""
    if frame.dtype not in (np.uint8, np.uint16):
        raise RetinexError(f"a camera's pixels must be uint8 or uint16, not {frame.dtype}")
    return f"{'mono' if frame.ndim == 2 else 'bgr'}{8 * frame.itemsize}"
