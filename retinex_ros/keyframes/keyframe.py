"""A keyframe, and the name that it has in any store."""

import hashlib
import re
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from retinex_ros.image import Frame

DIGEST_LENGTH, MAX_LABEL_LENGTH = 12, 40


class Origin(NamedTuple):
    # The header's stamp in nanoseconds, or the time into a video. None for a still.
    stamp: int | None
    frame_id: str
    # A topic, or a file's name.
    source: str

    @property
    def label(self) -> str:
        """Sorts by time, and is safe as a file's name whatever the message held."""
        if self.stamp is None:
            return re.sub(r"\W+", "_", PurePath(self.source).stem)[:MAX_LABEL_LENGTH]
        return "{:010d}.{:09d}".format(*divmod(self.stamp, 10**9)).replace("-", "n")


class Keyframe(NamedTuple):
    """`original` is what gets refined. Where that is a merge, `unmerged` is the frame as the camera sent it."""

    original: Frame
    origin: Origin
    unmerged: Frame | None = None

    @property
    def name(self) -> str:
        """The same header and pixels give the same name by any route, and nothing else does."""
        origin, pixels = self.origin, np.ascontiguousarray(self.original)
        identity = [origin.source if origin.stamp is None else origin.stamp, origin.frame_id, *pixels.shape]
        digest = hashlib.sha256(ascii(identity).encode())
        digest.update(pixels.astype(pixels.dtype.newbyteorder("<"), copy=False).data)
        return f"{origin.label}-{digest.hexdigest()[:DIGEST_LENGTH]}"
