"""A camera, from light to the levels that it sends: the sensor's noise, then the image processor, then the codec.

Clips are float32 BGR, [frames, height, width, 3]. Radiance is linear, with the camera's white at 1.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from retinex_ros.errors import require

Clip = NDArray[Any]

# The means of a normal distribution's four quarters.
QUARTILE_MEANS = (-1.271, -0.325, 0.325, 1.271)
# Bilinear demosaicing, for green and for red or blue.
GREEN_KERNEL = np.array([[0, 1, 0], [1, 4, 1], [0, 1, 0]], np.float32) / 4
RED_KERNEL = np.array([[1, 2, 1], [2, 4, 2], [1, 2, 1]], np.float32) / 4
# Each row takes BGR to its grey.
TO_GREY = np.tile(np.array([0.114, 0.587, 0.299], np.float32), (3, 1))


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def sometimes(rng: np.random.Generator, share: float, low: float, high: float) -> float:
    """Zero, but for a `share` of the draws."""
    return rng.uniform(low, high) if rng.random() < share else 0.0


def blurred(image: Clip, sigma: float) -> Clip:
    return cv2.GaussianBlur(image, (0, 0), sigma) if sigma else image


@dataclass(frozen=True, kw_only=True)
class Sensor:
    """Noise is in electrons, lengths are in pixels, and levels are out of 255."""

    # At white. A camera that turns its gain up has fewer.
    full_scale: float = 600.0
    read_noise: float = 2.0
    row_noise: float = 0.0
    # The share of the noise's variance that is the same in every frame: a fixed pattern, or a temporal filter's lag.
    frozen_share: float = 0.0
    hot_pixel_share: float = 0.0
    # "bayer", "mono", or "binned" for a full colour sample at each pixel.
    layout: str = "bayer"
    # Of blue, green and red. White balance undoes it, and amplifies the noise as much.
    sensitivity: tuple[float, float, float] = (0.55, 1.0, 0.65)
    # How far the colour matrix pushes colours apart, and their noise.
    saturation: float = 1.0
    smoothing: float = 0.0
    chroma_smoothing: float = 0.0
    sharpening: float = 0.0
    gamma: float = 2.4
    # The tone curve is straight below this radiance.
    toe: float = 0.003
    # Levels that are cut off at the dark end, and levels that are then added.
    crush: float = 0.0
    black_level: float = 0.0
    deep: bool = False
    # 0 is none.
    jpeg_quality: int = 0
    h264_quantiser: int = 0

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Sensor":
        """Anything from a cooled machine-vision camera to a cheap webcam."""
        read_noise = log_uniform(rng, 0.8, 5)
        codec = rng.choice(["none", "deep", "jpeg", "h264"], p=[0.5, 0.1, 0.3, 0.1])
        return cls(
            full_scale=read_noise * log_uniform(rng, 100, 3000),
            read_noise=read_noise,
            row_noise=read_noise * sometimes(rng, 0.5, 0.01, 0.15),
            frozen_share=sometimes(rng, 0.2, 0.02, 0.9) ** 2,
            hot_pixel_share=sometimes(rng, 0.08, 0, 0.002),
            layout=str(rng.choice(["bayer", "mono", "binned"], p=[0.62, 0.26, 0.12])),
            sensitivity=(rng.uniform(0.4, 0.9), 1.0, rng.uniform(0.4, 0.9)),
            saturation=1 + sometimes(rng, 0.4, 0, 0.8),
            smoothing=log_uniform(rng, 0.4, 1.8) if rng.random() < 0.4 else 0.0,
            chroma_smoothing=sometimes(rng, 0.25, 0.7, 3),
            sharpening=sometimes(rng, 0.2, 0.2, 1.2),
            gamma=1.0 if rng.random() < 0.08 else rng.uniform(1.8, 2.6),
            toe=log_uniform(rng, 0.0015, 0.025),
            crush=sometimes(rng, 0.15, 0, 8),
            black_level=sometimes(rng, 0.35, 0, 18),
            deep=codec == "deep",
            jpeg_quality=int(rng.integers(55, 98)) if codec == "jpeg" else 0,
            h264_quantiser=int(rng.integers(14, 28)) if codec == "h264" else 0,
        )

    def film(self, radiance: Clip, rng: np.random.Generator) -> tuple[Clip, Clip]:
        """Return the camera's frames, and what they would average to.

        Clipping at black lifts that average. How far cannot be told from a picture, so no network should undo it.
        """
        shape = radiance.shape
        # The filters take all the frames as one tall image, which mixes a few rows where two frames meet.
        light = radiance.reshape(-1, *shape[2:])
        light = self._filtered(cv2.transform(light, TO_GREY) if self.layout == "mono" else light)
        grain = self._filtered(self._grain(shape, rng))
        deviation = cv2.sqrt(np.maximum(light, 0) * self.full_scale + self.read_noise**2) / self.full_scale
        rows = rng.standard_normal((len(light), 1, 1), np.float32) * (self.row_noise / self.full_scale)
        frames = self.tone_curve(light + deviation * grain + rows).reshape(shape)
        spread = cv2.transform(deviation, np.diag(cv2.meanStdDev(grain)[1].ravel()))
        average = sum(self.tone_curve(cv2.scaleAdd(spread, offset, light)) for offset in QUARTILE_MEANS)
        return self._encoded(frames), np.reshape(average, shape) / len(QUARTILE_MEANS)

    def tone_curve(self, light: Clip) -> Clip:
        """A power law that meets a straight toe without a corner, as sRGB's and BT.709's do."""
        exponent = 1 / self.gamma
        slope, corner = exponent * self.toe ** (exponent - 1), self.toe**exponent
        white = 1 + slope * self.toe - corner
        scale = (255 - self.black_level) / (255 - self.crush)
        power, straight = cv2.pow(light.clip(self.toe, 1), exponent), light.clip(0, self.toe)
        weight, offset = scale * 255 / white, self.black_level - scale * (self.crush + corner * 255 / white)
        levels = cv2.addWeighted(power, weight, straight, weight * slope, offset)
        return np.asarray(levels.clip(self.black_level, 255))

    def _grain(self, shape: tuple[int, ...], rng: np.random.Generator) -> Clip:
        """Noise of unit variance at each photosite, as it is after demosaicing and white balance."""
        sites = shape if self.layout == "binned" else shape[:3]
        noise = rng.standard_normal(sites, np.float32) * (1 - self.frozen_share) ** 0.5
        if self.frozen_share:
            noise += rng.standard_normal(sites[1:], np.float32) * self.frozen_share**0.5
        if self.hot_pixel_share:
            noise[:, rng.random(sites[1:]) < self.hot_pixel_share] += rng.uniform(4, 15)
        noise = noise.reshape(-1, *sites[2:])
        if self.layout == "mono":
            return np.asarray(cv2.merge([noise] * 3))
        colours = noise if self.layout == "binned" else demosaiced(noise)
        matrix = self.saturation * np.eye(3) + (1 - self.saturation) * TO_GREY
        return cv2.transform(colours, matrix / np.power(self.sensitivity, 0.75))

    def _filtered(self, image: Clip) -> Clip:
        image = blurred(image, self.smoothing)
        if self.chroma_smoothing:
            grey = cv2.transform(image, TO_GREY)
            image = grey + blurred(image - grey, self.chroma_smoothing)
        if self.sharpening:
            image = image + self.sharpening * (image - blurred(image, 1 + self.smoothing))
        return image

    def _encoded(self, frames: Clip) -> Clip:
        if self.deep:
            return frames
        rounded = np.rint(frames).astype(np.uint8)
        if self.jpeg_quality:
            options = [cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality]
            files = (cv2.imencode(".jpg", frame, options)[1] for frame in rounded)
            return np.array([cv2.imdecode(file, cv2.IMREAD_COLOR) for file in files], np.float32)
        return (through_h264(rounded, self.h264_quantiser) if self.h264_quantiser else rounded).astype(np.float32)


def demosaiced(mosaic: Clip) -> Clip:
    blue, red = np.zeros_like(mosaic), np.zeros_like(mosaic)
    blue[1::2, 1::2], red[::2, ::2] = mosaic[1::2, 1::2], mosaic[::2, ::2]
    planes = ((blue, RED_KERNEL), (mosaic - blue - red, GREEN_KERNEL), (red, RED_KERNEL))
    return cv2.merge([cv2.filter2D(plane, -1, kernel) for plane, kernel in planes])


def through_h264(frames: Clip, quantiser: int) -> Clip:
    av = require("av")
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    encoder.height, encoder.width = frames.shape[1:3]
    encoder.pix_fmt = "yuv420p"
    encoder.thread_count = decoder.thread_count = 1
    encoder.options = {"qp": str(quantiser), "preset": "veryfast", "tune": "zerolatency"}
    # OpenCV converts the colours, since FFmpeg's default rounding would darken them by a level.
    planes = (av.VideoFrame.from_ndarray(cv2.cvtColor(frame, cv2.COLOR_BGR2YUV_I420), "yuv420p") for frame in frames)
    packets = [packet for frame in (*planes, None) for packet in encoder.encode(frame)]
    decoded = [frame for packet in (*packets, None) for frame in decoder.decode(packet)]
    return np.array([cv2.cvtColor(frame.to_ndarray(), cv2.COLOR_YUV2BGR_I420) for frame in decoded])
