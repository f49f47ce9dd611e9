"""The camera's calibration, sent on with the stamp of each frame."""

import copy
import threading
from collections import deque

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from retinex_ros.ros.adaptive_subscription import FollowingSubscription
from retinex_ros.ros.lazy_publisher import Outlet

REMEMBERED = 30


def describes(info: CameraInfo, size: tuple[int, int]) -> bool:
    """An uncalibrated camera states no size."""
    width = (info.roi.width or info.width) // (info.binning_x or 1)
    height = (info.roi.height or info.height) // (info.binning_y or 1)
    return (width, height) in (size, (0, 0))


class CameraInfoRelay:
    """Each frame gets the calibration with its own stamp, or else the latest, since some cameras send theirs once."""

    def __init__(self, node: Node, source: str, target: str) -> None:
        self.outlet = Outlet(node, CameraInfo, target)
        self._infos: deque[CameraInfo] = deque(maxlen=REMEMBERED)
        self._unanswered: tuple[Header, tuple[int, int]] | None = None
        self._stamp: object = None
        self._in_step = False
        self._lock = threading.Lock()
        FollowingSubscription(node, CameraInfo, source, self._on_info, depth=5, latching=True)

    def publish_for(self, header: Header, size: tuple[int, int]) -> None:
        with self._lock:
            # If the frame before had a calibration of its own, this one's is on its way.
            self._in_step, self._stamp = self._with_stamp(self._stamp) is not None, header.stamp
            self._unanswered = (header, size) if self.outlet.watched else None
            self._answer()

    def _with_stamp(self, stamp: object) -> CameraInfo | None:
        return next((info for info in self._infos if info.header.stamp == stamp), None)

    def _on_info(self, info: CameraInfo) -> None:
        with self._lock:
            self._infos.appendleft(info)
            self._answer()

    def _answer(self) -> None:
        if not self._unanswered or not self._infos:
            return
        header, size = self._unanswered
        info = self._with_stamp(header.stamp)
        if info is None:
            if self._in_step or not describes(self._infos[0], size):
                return
            info = copy.copy(self._infos[0])
            info.header = Header(stamp=header.stamp, frame_id=info.header.frame_id or header.frame_id)
        self.outlet.publish(info)
        self._unanswered = None
