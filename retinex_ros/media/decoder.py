"""One camera's messages as OpenCV arrays, without ROS."""

import re
from dataclasses import dataclass
from typing import Any, Protocol

import cv2
import numpy as np

from retinex_ros.config_field import check_settings, setting
from retinex_ros.errors import RetinexError
from retinex_ros.image import Frame
from retinex_ros.media.compressed import decode_payload, format_of
from retinex_ros.media.encodings import LAYOUTS, ImageMessage, Layout, refuse_depth, samples_of
from retinex_ros.media.guesses import FRAMES_TRUSTED, Belief, BitDepth, shows_full_range
from retinex_ros.media.unpacker import VideoPicture
from retinex_ros.media.video import pixels_of
from retinex_ros.media.yuv import yuv_to_bgr


class CompressedMessage(Protocol):
    @property
    def format(self) -> str: ...
    @property
    def data(self) -> Any: ...


@dataclass(frozen=True, kw_only=True)
class DecoderSettings:
    input_encoding: str = setting("auto", "the true encoding, if the label is wrong", choices=("auto", *LAYOUTS))
    bit_depth: int = setting(0, "bits in use in a 16-bit word; 0 finds it from the pixels", choices=(0, *range(8, 17)))
    yuv_range: str = setting("auto", "auto finds it from the pixels", choices=("auto", "full", "limited"))

    def __post_init__(self) -> None:
        check_settings(self)


def payload_layout(name: str, channels: int, encoding: str, label: str) -> Layout:
    """Labels are unreliable, so the payload decides, but only a label can tell a mosaic from a grey picture."""
    stated = LAYOUTS.get(encoding, Layout(channels))
    # image_transport ends its label with what it has converted the pixels to, if anything.
    converted = label.split()[-1:] in (["mono8"], ["bgr8"], ["bgr16"])
    if channels == 1 and encoding.startswith("bayer"):
        return Layout(1) if name == "JPEG" and converted and label.startswith("bayer") else stated
    # Its TIFF has the camera's channels where OpenCV keeps blue, green and red.
    if channels == 3 and encoding.startswith("rgb") and name == "TIFF" and not converted:
        return LAYOUTS["rgb8"]
    return Layout(channels)


class Decoder:
    """No message states its bit depth or YUV range, so both are learned from the stream."""

    def __init__(self, settings: DecoderSettings | None = None) -> None:
        self._settings = settings or DecoderSettings()
        self._start("")

    def _start(self, found: str) -> None:
        self._format, self._detected = found, ""
        self._depth = BitDepth(self._settings.bit_depth)
        self._full_range = Belief(frames_after_one=FRAMES_TRUSTED)

    @property
    def description(self) -> str:
        """How the last frame was read."""
        return self._format + self._detected

    def decode(self, message: ImageMessage | CompressedMessage | VideoPicture) -> Frame:
        """Return mono or BGR, with white at the top of uint8 or uint16. It may share the message's memory."""
        if isinstance(message, VideoPicture):
            frame = pixels_of(message.frame)
            self._start(f"{frame.shape[1]}x{frame.shape[0]} {message.codec}")
            return frame
        layout, (samples, *pairs) = self._unpack(message)
        if layout.chroma:
            full_range = self._is_full_range(samples)
            return yuv_to_bgr(samples, *pairs, v_first=layout.chroma.v_first, full_range=full_range)
        # Alpha goes before the depth is judged, but a mosaic is interpolated after, while it has all its levels.
        if layout.to_bgr is not None and layout.channels > 1:
            samples = cv2.cvtColor(samples, layout.to_bgr)
        if samples.dtype == np.uint16:
            samples = self._depth.scaled(samples)
            self._detected = f", {self._depth.bits} bits in use"
        if layout.to_bgr is not None and layout.channels == 1:
            samples = cv2.cvtColor(samples, layout.to_bgr)
        return samples if samples.shape[2] == 3 else samples[..., 0]

    def _unpack(self, message: Any) -> tuple[Layout, list[Frame]]:
        compressed = hasattr(message, "format")
        label = re.split(r"[; ]", message.format)[0] if compressed else message.encoding
        encoding = label if self._settings.input_encoding == "auto" else self._settings.input_encoding
        if compressed:
            if "compressedDepth" in message.format:
                raise RetinexError("compressedDepth is a depth image, not a picture: use the camera's colour topic")
            refuse_depth(encoding)
            payload = bytes(message.data)
            arrays, name = [decode_payload(payload, message.format)], format_of(payload)
            layout = payload_layout(name, arrays[0].shape[2], encoding, message.format)
            encoding = name if name == "JPEG" else f"{name}{8 * arrays[0].itemsize}"
        else:
            arrays = samples_of(message, encoding)
            layout = LAYOUTS[encoding]
        found = f"{arrays[0].shape[1]}x{arrays[0].shape[0]} {encoding}"
        if found != self._format:
            self._start(found)
        return layout, arrays

    def _is_full_range(self, luma: Frame) -> bool:
        stated = self._settings.yuv_range
        full = self._full_range.holds(shown=shows_full_range(luma)) if stated == "auto" else stated == "full"
        self._detected = ", full range" if full else ", limited range"
        return full
