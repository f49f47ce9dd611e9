"""What enhance_node does with one frame."""

import math
import time
from typing import NamedTuple

import numpy as np
from std_msgs.msg import Header

from retinex_ros.errors import RetinexError
from retinex_ros.image import MIN_SIDE, Frame, to_8_bit
from retinex_ros.live.enhancer import Enhancer, Result
from retinex_ros.live.gamma import gamma_correct
from retinex_ros.media.decoder import Decoder
from retinex_ros.nodes.enhance.outputs import Shot, View
from retinex_ros.nodes.enhance.settings import EnhanceSettings
from retinex_ros.nodes.enhance.statistics import Health
from retinex_ros.ros.camera_info import CameraInfoRelay
from retinex_ros.ros.cdr import read_compressed_image, read_image, stamp_seconds
from retinex_ros.ros.diagnostics import ERROR, REPORT_PERIOD, WARN

TOO_DARK = "too dark to trust: the frame is black or mostly noise"


class Arrival(NamedTuple):
    serialized: bytes
    compressed: bool
    time: float


class Stream:
    def __init__(
        self, settings: EnhanceSettings, views: list[View], info: CameraInfoRelay | None, health: Health
    ) -> None:
        self._views, self._info, self._health = views, info, health
        self._decoder, self._enhancer = Decoder(settings), Enhancer(settings)
        # A model that cannot run fails now, not at the first frame.
        self._enhancer.enhance(np.zeros((MIN_SIDE, MIN_SIDE, 3), np.uint8))
        self.apply(settings)
        self._result: Result | None = None
        self._last_readable = self._last_shot = -math.inf

    def apply(self, settings: EnhanceSettings) -> None:
        self._enhancer.settings, self._bypass = settings, settings.bypass

    @property
    def provider(self) -> str:
        return self._enhancer.provider

    @property
    def fallback(self) -> str:
        return self._enhancer.fallback

    @property
    def activity(self) -> str:
        if not any(view.outlet.watched for view in self._views):
            return "idle: no subscribers"
        if self._bypass:
            return "bypassed"
        return "enhancing, while TensorRT builds its engine" if self._enhancer.building else "enhancing"

    @property
    def facts(self) -> dict[str, object]:
        result = self._result
        return {
            "provider": self.provider,
            "gain": round(float(np.median(result.gain)), 1) if result else "",
            "too_dark": "true" if result and result.too_dark else "false",
            "format": self._decoder.description,
        }

    def handle(self, arrival: Arrival) -> None:
        views = [view for view in self._views if view.due(arrival.time)]
        # Unwatched, one frame for each report keeps the diagnostics true.
        shoot = views or arrival.time - self._last_shot >= REPORT_PERIOD
        if not shoot and not (self._info and self._info.outlet.watched):
            return
        if not (read := self._read(arrival)):
            return
        header, frame = read
        if shoot:
            self._last_shot = arrival.time
            self._publish(self._shoot(header, frame, arrival.time), views, arrival.time)
        if self._info:
            self._info.publish_for(header, (frame.shape[1], frame.shape[0]))

    def _read(self, arrival: Arrival) -> tuple[Header, Frame] | None:
        try:
            message = (read_compressed_image if arrival.compressed else read_image)(arrival.serialized)
            frame = self._decoder.decode(message)
        except RetinexError as error:
            self._health.counts["malformed"] += 1
            level = WARN if arrival.time - self._last_readable < REPORT_PERIOD else ERROR
            self._health.problems.note("malformed", level, f"skipping frames: {error}")
            return None
        self._health.problems.clear("malformed")
        self._last_readable = arrival.time
        return message.header, frame

    def _shoot(self, header: Header, frame: Frame, arrival: float) -> Shot:
        problems, result = self._health.problems, None
        try:
            if not self._bypass:
                # A camera that leaves its stamps at zero still gets a steady exposure.
                result = self._enhancer.process(frame, stamp_seconds(header) or arrival)
            problems.clear("model")
        except RetinexError as error:
            self._health.counts["failed"] += 1
            problems.note("model", ERROR, f"inference failed, so frames are only brightened: {error}")
        self._result = result
        problems.note("dark", WARN, TOO_DARK if result and result.too_dark else "")
        if result:
            return Shot(header, frame, result.picture, result.illumination)
        return Shot(header, frame, to_8_bit(frame) if self._bypass else gamma_correct(frame))

    def _publish(self, shot: Shot, views: list[View], arrival: float) -> None:
        seconds = [spent for view in views if (spent := view.publish(shot, arrival)) is not None]
        if seconds:
            self._health.published(latency=time.monotonic() - arrival, publishing=sum(seconds))
