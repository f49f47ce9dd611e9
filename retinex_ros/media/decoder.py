"""One camera's messages as OpenCV arrays, without ROS."""

import re
from dataclasses import dataclass
from typing import Any, Protocol

import cv2
import numpy as np

from retinex_ros.config_field import check_settings, setting
from retinex_ros.errors import RetinexError
from retinex_ros.image import Frame
from retinex_ros.media.compressed import PNG_START, decode_payload
from retinex_ros.media.encodings import LAYOUTS, ImageMessage, Layout, refuse_depth, samples_of
from retinex_ros.media.yuv import proves_full_range, yuv_to_bgr

SENSOR_DEPTHS = (10, 12, 14, 16)


class CompressedMessage(Protocol):
    @property
    def format(self) -> str: ...
    @property
    def data(self) -> Any: ...


@dataclass(frozen=True, kw_only=True)
class DecoderSettings:
    input_encoding: str = setting("auto", "the true encoding, if the label is wrong", choices=("auto", *LAYOUTS))
    bit_depth: int = setting(0, "bits in use in a 16-bit word; 0 finds it from the pixels", choices=(0, *range(8, 17)))
    yuv_range: str = setting("auto", "auto is limited until proven full", choices=("auto", "full", "limited"))

    def __post_init__(self) -> None:
        check_settings(self)


def is_scaled_to_16_bits(samples: Frame) -> bool:
    """Whether a driver has already scaled the samples up, by a shift or by repeating a byte."""
    some = samples[::5, ::5]
    return not (some & 15).any() or not (some % 257).any()


class Decoder:
    """No message states its bit depth or YUV range, so both are learned from the stream, and then remembered."""

    def __init__(self, settings: DecoderSettings | None = None) -> None:
        self._settings = settings or DecoderSettings()
        self._start("")

    def _start(self, found: str) -> None:
        self._format, self._detected = found, ""
        self._bits = SENSOR_DEPTHS[0]
        self._scaled_up = True
        self._full_range = False

    @property
    def description(self) -> str:
        """How the last frame was read."""
        return self._format + self._detected

    def decode(self, message: ImageMessage | CompressedMessage) -> Frame:
        """Return mono or BGR, with white at the top of uint8 or uint16. It may share the message's memory."""
        layout, (samples, *pairs) = self._unpack(message)
        if layout.chroma:
            full_range = self._is_full_range(samples)
            return yuv_to_bgr(samples, *pairs, v_first=layout.chroma.v_first, full_range=full_range)
        # Alpha goes before the depth is judged, but a mosaic is interpolated after, while it has all its levels.
        if layout.to_bgr is not None and layout.channels > 1:
            samples = cv2.cvtColor(samples, layout.to_bgr)
        if samples.dtype == np.uint16 and (bits := self._bit_depth(samples)) < 16:
            samples = np.atleast_3d(cv2.addWeighted(samples, 65535 / (2**bits - 1), samples, 0, 0))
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
            arrays, lossless = [decode_payload(payload)], payload.startswith(PNG_START)
            # Labels are unreliable, so the payload decides, but only a label can tell a mosaic from a grey picture.
            mosaic = lossless and arrays[0].shape[2] == 1 and encoding.startswith("bayer") and encoding in LAYOUTS
            layout = LAYOUTS[encoding] if mosaic else Layout(arrays[0].shape[2])
            encoding = f"PNG{8 * arrays[0].itemsize}" if lossless else "JPEG"
        else:
            arrays = samples_of(message, encoding)
            layout = LAYOUTS[encoding]
        found = f"{arrays[0].shape[1]}x{arrays[0].shape[0]} {encoding}"
        if found != self._format:
            self._start(found)
        return layout, arrays

    def _is_full_range(self, luma: Frame) -> bool:
        stated = self._settings.yuv_range
        self._full_range = self._full_range or stated == "full" or (stated == "auto" and proves_full_range(luma))
        self._detected = ", full range" if self._full_range else ", limited range"
        return self._full_range

    def _bit_depth(self, samples: Frame) -> int:
        bits = self._settings.bit_depth
        if (bits or self._bits) < 16:
            highest = int(samples.max())
            if bits and highest >> bits:
                raise RetinexError(f"a sample of {highest} does not fit bit_depth {bits}")
            self._bits = next(depth for depth in SENSOR_DEPTHS if depth >= self._bits and not highest >> depth)
            self._scaled_up = self._scaled_up and is_scaled_to_16_bits(samples)
        bits = bits or (16 if self._scaled_up else self._bits)
        self._detected = f", {bits} bits in use"
        return bits
