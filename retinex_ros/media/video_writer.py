"""Writing a video with each frame at its own time."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Any

from retinex_ros.errors import RetinexError, require
from retinex_ros.image import Frame

H264 = ("libx264", {"crf": "17", "preset": "veryfast"})
VP9 = ("libvpx-vp9", {"crf": "20", "b": "0", "deadline": "realtime", "cpu-used": "8"})
# AVI has no times for its frames, only their order, so none may be stored out of order.
H264_IN_ORDER = (H264[0], H264[1] | {"bf": "0"})
CODECS = {".mp4": H264, ".m4v": H264, ".mov": H264, ".mkv": H264, ".avi": H264_IN_ORDER, ".webm": VP9}
# Ticks of the video's clock in a frame's usual time.
TICKS = 64
# Matroska rounds its times to milliseconds. A frame this near its usual place, in seconds, is put there.
ROUNDING = 0.0011
# A longer gap, in seconds, is a jump of the clock, and is closed.
MAX_GAP_S = 3600
# FFmpeg's codes for BT.601 and for limited range, which is what it converts to.
BT601, LIMITED = 6, 1


def add_stream(container: Any, suffix: str, picture: Frame, rate: Fraction, tick: Fraction) -> Any:
    codec, options = CODECS[suffix]
    stream = container.add_stream(codec, rate=rate, options=options)
    stream.height, stream.width = picture.shape[:2]
    # The usual subsampling of colour needs even sides.
    stream.pix_fmt = "yuv444p" if stream.height % 2 or stream.width % 2 else "yuv420p"
    stream.time_base = stream.codec_context.time_base = tick
    stream.codec_context.colorspace, stream.codec_context.color_range = BT601, LIMITED
    return stream


def write_video(path: Path, pictures: Iterable[tuple[Frame, int]], rate: Fraction) -> int:
    """From mono8 or bgr8 pictures with their nanoseconds. Returns how many there were."""
    av, suffix = require("av"), path.suffix.lower()
    ticks = 1 if suffix == ".avi" else TICKS
    count = 0
    seconds = 0.0
    before = None
    position = -1
    try:
        with av.open(str(path.resolve()), "w") as container:
            for picture, stamp in pictures:
                count += 1
                if before is None:
                    stream = add_stream(container, suffix, picture, rate, 1 / (rate * ticks))
                else:
                    seconds += step if 0 < (step := 1e-9 * (stamp - before)) < MAX_GAP_S else float(1 / rate)
                before, place = stamp, seconds * rate
                place = round(place) if abs(place - round(place)) < ROUNDING * rate else place
                frame = av.VideoFrame.from_ndarray(picture, "bgr24" if picture.ndim == 3 else "gray")
                frame.pts = position = max(round(place * ticks), position + 1)
                frame.time_base = 1 / (rate * ticks)
                container.mux(stream.encode(frame))
            if count:
                container.mux(stream.encode())
    except av.FFmpegError as error:
        raise RetinexError(f"the video cannot be written: {error.strerror}") from error
    return count
