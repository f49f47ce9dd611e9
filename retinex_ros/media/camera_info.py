"""Repeating a calibration that the camera sends only once. It takes rclpy's messages and rosbags' alike."""

import copy
from typing import Any

from retinex_ros.image import Frame


def info_for_frame(info: Any, header: Any, frame: Frame) -> Any | None:
    """A copy of a CameraInfo with the frame's stamp, or None if it describes frames of another size."""
    width = (info.roi.width or info.width) // (info.binning_x or 1)
    height = (info.roi.height or info.height) // (info.binning_y or 1)
    # An uncalibrated camera states no size.
    if (height, width) not in (frame.shape[:2], (0, 0)):
        return None
    repeated = copy.copy(info)
    repeated.header = copy.copy(header)
    repeated.header.frame_id = info.header.frame_id or header.frame_id
    return repeated
