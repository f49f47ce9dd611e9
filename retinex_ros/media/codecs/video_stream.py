"""H.264 and H.265 that come a packet to a message.

FFmpeg paints over a lost H.264 packet without a word, so losses are looked for here, and nothing is shown from one
until the next keyframe.
"""

from collections import deque
from itertools import pairwise
from statistics import median_low
from typing import Any, Generic, TypeVar

from retinex_ros.errors import RetinexError, require
from retinex_ros.image import MAX_SIDES
from retinex_ros.media.codecs.nal_units import H264Parser, Headers, codec_of, h265_headers

Tag = TypeVar("Tag")
NAMES = {"h264": "H.264", "hevc": "H.265"}
# Blocks are padded, so the limit on a frame's size is checked again on its picture.
MAX_PIXELS = (MAX_SIDES[0] + 64) * (MAX_SIDES[1] + 64)
# No decoder holds back more pictures than this to put them in order.
MAX_DELAY = 32
MAX_PARAMETER_BYTES = 2**16
STAMPS_KEPT = 16
# How far, in frames, a picture that is sent out of order is taken to be from its place.
REORDERING = 4
# Before a second keyframe shows their spacing, it is taken to be at least this.
SHORTEST_GROUP = 4


class Continuity:
    """Finds lost packets by the pictures' numbers, and by their stamps where those could have come full circle."""

    def __init__(self) -> None:
        self._next_number: int | None = None
        self._stamps: deque[int] = deque(maxlen=STAMPS_KEPT)
        self._since_restart = self._longest_group = 0

    def is_broken(self, headers: Headers, stamp: int, circle: int, *, reordered: bool) -> bool:
        """`circle` is the count at which the numbers wrap."""
        expected, self._since_restart = self._next_number, self._since_restart + 1
        if headers.number is not None:
            self._next_number = (headers.number + headers.referenced) % circle
        if headers.restart:
            self._longest_group = max(self._longest_group, self._since_restart if self._stamps else 0)
            self._since_restart = 0
        least = self._least_unseen_loss(headers, circle)
        late = self._frames_missing(stamp) >= (max(least - REORDERING, REORDERING) if reordered else least)
        return not headers.restart and (late or expected not in (None, headers.number))

    def _least_unseen_loss(self, headers: Headers, circle: int) -> int:
        """What leaves the numbers in order: a whole circle, or a keyframe and as many as this picture's number."""
        place = (self._since_restart if headers.number is None else headers.number) or circle
        return min(circle, max((self._longest_group or SHORTEST_GROUP) - self._since_restart, 0) + place)

    def _frames_missing(self, stamp: int) -> int:
        gap = stamp - max(self._stamps, default=stamp)
        self._stamps.append(stamp)
        periods = [later - earlier for earlier, later in pairwise(sorted(set(self._stamps)))] or [1]
        # The first gap has nothing to be measured against until the second comes.
        return round((max(periods) if len(periods) == 2 else gap) / median_low(periods)) - 1


class VideoStream(Generic[Tag]):
    """Each picture comes with the tag of its own packet, which may be an earlier one than the last."""

    def __init__(self) -> None:
        self._codec = ""
        self._decoder: Any = None
        self._parameters = b""
        self._count = 0
        self._pending: dict[int, Tag] = {}
        self._started = False
        # The packets that were taken without complaint, and have given no picture.
        self.withheld = 0

    @property
    def name(self) -> str:
        return NAMES[self._codec]

    def feed(self, packet: bytes, stamp: int, tag: Tag) -> list[tuple[Tag, Any]]:
        """PyAV's frames that are now ready. A packet that can give no true picture raises."""
        av = require("av")
        if (codec := codec_of(packet)) and codec != self._codec:
            self._open(codec)
        if not self._codec:
            raise RetinexError("an H.264 or H.265 stream has had no keyframe yet")
        headers = self._parser.headers(packet) if self._codec == "h264" else h265_headers(packet)
        if not headers.has_picture:
            self._parameters = (self._parameters + packet)[-MAX_PARAMETER_BYTES:]
            return []
        circle = 2**self._parser.number_bits if self._codec == "h264" else 2**8
        if self._continuity.is_broken(headers, stamp, circle, reordered=self._decoder.has_b_frames):
            self._stop()
        self._started |= headers.entry
        if not self._started:
            raise RetinexError(f"an {self.name} packet is lost, so there is no picture until a keyframe")
        self._count += 1
        self._pending[self._count] = tag
        self._pending.pop(self._count - MAX_DELAY, None)
        coded, self._parameters = av.Packet(self._parameters + packet), b""
        coded.pts = self._count
        ready = self._decode(coded)
        self.withheld += 1
        return ready

    def finish(self) -> list[tuple[Tag, Any]]:
        """The pictures that the decoder still holds."""
        return self._decode(None) if self._started else []

    def _open(self, codec: str) -> None:
        self._codec, self._started = codec, False
        self._parser, self._continuity = H264Parser(), Continuity()
        self._decoder = require("av").CodecContext.create(codec, "r")
        # FFmpeg marks a damaged H.264 picture as corrupt, but would only skip the bad part of an H.265 one.
        self._decoder.options = {
            "err_detect": "crccheck" if codec == "h264" else "crccheck+explode",
            "max_pixels": str(MAX_PIXELS),
        }
        # Threads would delay every picture, or leave damage unmarked.
        self._decoder.thread_count = 1

    def _stop(self) -> None:
        self._started = False
        self._pending.clear()
        self._decoder.flush_buffers()

    def _decode(self, coded: Any) -> list[tuple[Tag, Any]]:
        try:
            frames = self._decoder.decode(coded)
        except require("av").FFmpegError:
            frames = None
        if frames is None or any(frame.is_corrupt for frame in frames):
            self._stop()
            problem = f"an {self.name} packet is damaged, too large or follows a lost one"
            raise RetinexError(f"{problem}, so there is no picture until a keyframe")
        ready = [(self._pending.pop(frame.pts), frame) for frame in frames if frame.pts in self._pending]
        self.withheld -= len(ready)
        return ready
