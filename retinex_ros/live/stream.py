"""One frame's way through the model, and what a stream remembers from it."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from retinex_ros.image import Frame, crop_to_shape, pad_to_multiple, to_8_bit
from retinex_ros.inference.session import Arrays
from retinex_ros.live.metering import Meter
from retinex_ros.live.model import Controls, Result, Runner, frame_inputs
from retinex_ros.live.motion import NO_MOTION, Motion, estimate_motion, preview_of, reduced
from retinex_ros.live.settings import Settings
from retinex_ros.live.state import STATE, empty_state, warp_state
from retinex_ros.live.yuv420 import Plane, to_picture, to_planes

# Seconds. A change of all the light that is faster than this is a lamp's flicker, and is evened out.
FLICKER_TIME = 0.25
MOST_FLICKER = 0.3


def converted_for_model(frame: Frame, padded: Frame, as_planes: bool) -> tuple[Arrays, Frame]:
    """The inputs that hold the pixels, and a copy of the frame to know a repeat of it by."""
    pixels = dict(zip(("luma", "chroma"), to_planes(padded), strict=True)) if as_planes else frame_inputs(padded)
    return pixels, frame.copy()


class Stream:
    def __init__(self, model: Runner) -> None:
        self._model = model
        self._exposure = np.zeros(model.exposure_length, np.float32)
        self._state: Arrays = {}
        self._frame: Frame = np.empty(0)
        self._average: Plane = np.empty(0)
        self._meter = Meter()
        self._flicker = 0.0
        self._helper = ThreadPoolExecutor(1)

    def process(self, frame: Frame, elapsed: float | None, settings: Settings, *, prepare: bool = False) -> Result:
        """`elapsed` is the seconds since the frame before, or None to start afresh."""
        padded = pad_to_multiple(frame, self._model.size_multiple)
        # Measuring the motion keeps only one core busy.
        converted = self._helper.submit(converted_for_model, frame, padded, self._model.takes_planes)
        preview = preview_of(padded)
        # Cleared until this frame is through, so that a failure leaves nothing half updated to build on.
        before, self._frame = self._frame, np.empty(0)
        if (before.shape, before.dtype) != (frame.shape, frame.dtype):
            self._state, elapsed = empty_state(*padded.shape[:2]), None
        repeated = elapsed is not None and np.array_equal(frame[::8], before[::8]) and np.array_equal(frame, before)

        motion = NO_MOTION
        if elapsed is not None and not repeated:
            motion = estimate_motion(preview, self._average, self._meter.black_level)
            elapsed = None if motion.scene_cut else elapsed
        remembers = elapsed is not None and settings.temporal
        average = self._average if repeated else motion.aligned_preview
        self._meter.measure(preview, average if remembers else None, elapsed, settings.black_level)
        self._flicker = self._next_flicker(motion, elapsed, settings)

        controls = Controls(
            strength=settings.strength,
            brightness=settings.brightness,
            max_gain=min(settings.max_gain, self._meter.gain_cap),
            shadow_lift=settings.shadow_lift,
            adaptation=settings.adaptation(elapsed),
            dehaze=settings.dehaze,
            black_level=self._meter.black_level,
            flicker=self._flicker,
            memory=remembers,
            repeated=repeated and remembers,
        )
        pixels, copy = converted.result()
        picture, outputs = self._run(frame, pixels, motion if remembers else NO_MOTION, controls, prepare)
        self._state = {name: outputs[f"next_{name}"] for name in STATE}
        self._exposure, self._average = outputs["next_exposure"], reduced(outputs["average_preview"][0, 0])
        self._frame = copy

        # Colour at half size and the denoiser would change even a picture that gets no light.
        picture = (
            crop_to_shape(picture, frame.shape) if settings.strength else to_8_bit(frame).reshape(frame.shape).copy()
        )
        visibility, meter = float(outputs["visibility"][0]), self._meter
        return Result(picture, outputs["illumination"], outputs["gain"], meter.too_dark, visibility, meter.blinded)

    def set_aside(self) -> None:
        """Fetch the state from the GPU, whose buffers another stream is about to use."""
        self._state = {name: np.asarray(planes) for name, planes in self._state.items()}

    def _next_flicker(self, motion: Motion, elapsed: float | None, settings: Settings) -> float:
        """The logarithm of this frame's light over its recent mean."""
        if elapsed is None or not settings.adaptation_time:
            return 0.0
        flicker = (self._flicker + motion.exposure_step) * math.exp(-elapsed / FLICKER_TIME)
        return min(max(flicker, -MOST_FLICKER), MOST_FLICKER)

    def _run(
        self, frame: Frame, pixels: Arrays, motion: Motion, controls: Controls, prepare: bool
    ) -> tuple[Frame, Arrays]:
        inputs = {
            "exposure_ratio": motion.exposure_ratio,
            "controls": np.array(controls, np.float32),
            "exposure": self._exposure,
        }
        if "frame" in pixels:
            inputs = pixels | {"flow": motion.flow} | inputs | self._state
            outputs = self._model.run(inputs, prepare=prepare)
            return outputs["picture"], outputs
        outputs = self._model.run(pixels | inputs | warp_state(self._state, motion.flow, self._helper))
        return to_picture(outputs["picture"][0], colour=frame.shape[2:] == (3,)), outputs
