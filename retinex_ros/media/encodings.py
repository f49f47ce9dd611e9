"""The layouts of sensor_msgs/Image, and a message's bytes as checked arrays."""

from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np

from retinex_ros.errors import RetinexError
from retinex_ros.image import Array, Frame, check_size


class ImageMessage(Protocol):
    @property
    def height(self) -> int: ...
    @property
    def width(self) -> int: ...
    @property
    def encoding(self) -> str: ...
    @property
    def is_bigendian(self) -> int: ...
    @property
    def step(self) -> int: ...
    @property
    def data(self) -> Any: ...


class Chroma(NamedTuple):
    """How YUV stores colour: one pair of bytes for each block of pixels."""

    across: int
    down: int
    # Which byte of a packed pixel is Y; None where all of Y comes first, as a plane.
    luma_byte: int | None = None
    v_first: bool = False


class Layout(NamedTuple):
    channels: int
    sample_bytes: int = 1
    to_bgr: int | None = None
    chroma: Chroma | None = None

    @property
    def planes(self) -> float:
        """All rows over the picture's rows."""
        chroma = self.chroma
        return 1 + 2 / (chroma.across * chroma.down) if chroma and chroma.luma_byte is None else 1


_ORDERS = {
    "mono": (1, None),
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    # OpenCV names a mosaic by its second row's second and third pixels.
    "bayer_rggb": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2BGR),
}
LAYOUTS = {
    f"{order}{8 * sample_bytes}": Layout(channels, sample_bytes, to_bgr)
    for order, (channels, to_bgr) in _ORDERS.items()
    for sample_bytes in (1, 2)
} | {
    "uyvy": Layout(2, chroma=Chroma(2, 1, luma_byte=1)),
    "yuyv": Layout(2, chroma=Chroma(2, 1, luma_byte=0)),
    "nv12": Layout(1, chroma=Chroma(2, 2)),
    "nv21": Layout(1, chroma=Chroma(2, 2, v_first=True)),
    "nv24": Layout(1, chroma=Chroma(1, 1)),
}
_ALIASES = {"8UC1": "mono8", "8UC3": "bgr8", "yuv422": "uyvy", "yuv422_yuy2": "yuyv"}
LAYOUTS |= {alias: LAYOUTS[name] for alias, name in _ALIASES.items()}
DEPTH_ENCODINGS = ("16UC1", "32FC1")
# A driver may send its whole buffer, which ends at a page of memory.
MAX_SPARE_BYTES = 4096


def refuse_depth(encoding: str) -> None:
    if encoding in DEPTH_ENCODINGS:
        advice = "; if it is a picture, set input_encoding to mono16" if encoding == "16UC1" else ""
        raise RetinexError(f"{encoding} is a depth image, not a picture: use the camera's colour topic{advice}")


def layout_of(encoding: str) -> Layout:
    refuse_depth(encoding)
    if encoding not in LAYOUTS:
        advice = f"if it is one of these, set input_encoding: {', '.join(LAYOUTS)}"
        raise RetinexError(f"encoding {encoding[:40]!r} is unknown: {advice}")
    return LAYOUTS[encoding]


def checked_step(image: ImageMessage, encoding: str, size: int) -> int:
    """The bytes from one row to the next, once the message's numbers are known to agree with its `size` in bytes."""
    layout = layout_of(encoding)
    described = f"a {image.width}x{image.height} {encoding} frame"
    check_size(image.width, image.height)
    if layout.chroma and (image.width % layout.chroma.across or image.height % layout.chroma.down):
        raise RetinexError(f"{described} cannot have an odd size")
    row_bytes = image.width * layout.channels * layout.sample_bytes
    rows = int(image.height * layout.planes)
    # With no byte to spare, there is one layout, whatever the step says.
    if size == row_bytes * rows:
        return row_bytes
    if image.step < row_bytes:
        raise RetinexError(f"{described} needs a step of {row_bytes} or more, not {image.step}")
    spare = size - image.step * rows
    # Spare bytes that would share out evenly among the rows may as well be padding, or a wrong label's channel.
    trailing = 0 < spare <= min(MAX_SPARE_BYTES, size // 8) and size % rows
    last_row_unpadded = spare == row_bytes - image.step and layout.planes == 1
    if spare and not trailing and not last_row_unpadded:
        raise RetinexError(f"{described} with step {image.step} needs {image.step * rows} bytes, not {size}")
    return image.step


def samples_of(image: ImageMessage, encoding: str) -> list[Array]:
    """Arrays [rows, columns, channels] without padding: the pixels, or for YUV the luma and then the colour pairs.

    They may share the message's memory.
    """
    data = np.frombuffer(image.data, np.uint8)
    step, layout = checked_step(image, encoding, data.size), LAYOUTS[encoding]
    sample = np.dtype(f"{'>' if image.is_bigendian else '<'}u{layout.sample_bytes}")

    def plane(start: int, stride: int, *shape: int) -> Array:
        stored: Array = np.ndarray(shape, sample, data, start, (stride, shape[2] * sample.itemsize, sample.itemsize))
        return np.require(stored, sample.newbyteorder("="), ["C_CONTIGUOUS", "ALIGNED"])

    first = plane(0, step, image.height, image.width, layout.channels)
    chroma = layout.chroma
    if chroma is None:
        return [first]
    pairs = (image.height // chroma.down, image.width // chroma.across, 2)
    if chroma.luma_byte is None:
        return [first, plane(step * image.height, 2 * step // chroma.across, *pairs)]
    return [cv2.extractChannel(first, chroma.luma_byte), cv2.extractChannel(first, 1 - chroma.luma_byte).reshape(pairs)]


def encoding_of(frame: Frame) -> str:
    """The ROS name for a mono or BGR array."""
    if frame.dtype not in (np.uint8, np.uint16):
        raise RetinexError(f"a camera's pixels must be uint8 or uint16, not {frame.dtype}")
    return f"{'mono' if frame.ndim == 2 else 'bgr'}{8 * frame.itemsize}"
