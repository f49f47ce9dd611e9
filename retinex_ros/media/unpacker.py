"""A camera's messages as pictures that stand alone, which H.264 and H.265 packets do not."""

from typing import Any, Generic, NamedTuple

from retinex_ros.media.codecs.nal_units import START_CODES
from retinex_ros.media.codecs.video_stream import Tag, VideoStream


class VideoPicture(NamedTuple):
    """Stands in for the message that its packet came in."""

    header: Any
    codec: str
    # PyAV's, so that only a picture that is used has its colours converted.
    frame: Any


def stamp_of(message: Any) -> int:
    """In nanoseconds."""
    return int(message.header.stamp.sec) * 10**9 + int(message.header.stamp.nanosec)


def is_video_packet(message: Any) -> bool:
    return (
        hasattr(message, "format") and bytes(message.data[:4]).startswith(START_CODES) and "Depth" not in message.format
    )


class Unpacker(Generic[Tag]):
    """It needs every message, in order. What it gives may be dropped, or go to a `Decoder` with its tag."""

    def __init__(self) -> None:
        self._video: VideoStream[tuple[Tag, Any]] = VideoStream()

    def feed(self, message: Any, tag: Tag) -> list[tuple[Tag, Any]]:
        if not is_video_packet(message):
            return [(tag, message)]
        return self._pictures(self._video.feed(bytes(message.data), stamp_of(message), (tag, message.header)))

    def finish(self) -> list[tuple[Tag, Any]]:
        return self._pictures(self._video.finish())

    @property
    def withheld(self) -> int:
        return self._video.withheld

    def _pictures(self, frames: list[tuple[tuple[Tag, Any], Any]]) -> list[tuple[Tag, Any]]:
        return [(tag, VideoPicture(header, self._video.name, frame)) for (tag, header), frame in frames]
