"""The camera's calibration, sent on with the stamp of each frame."""

import threading
from collections import deque

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from retinex_ros.image import Frame
from retinex_ros.media.camera_info import info_for_frame
from retinex_ros.ros.adaptive_subscription import AdaptiveSubscription
from retinex_ros.ros.lazy_publisher import LazyPublisher

HISTORY_LENGTH = 30


class CameraInfoRelay:
    """Each frame gets the calibration with its own stamp, or else the latest, since some cameras send theirs once."""

    def __init__(self, node: Node, source: str, target: str) -> None:
        self.publisher = LazyPublisher(node, CameraInfo, target)
        self._infos: deque[CameraInfo] = deque(maxlen=HISTORY_LENGTH)
        self._pending: tuple[Header, Frame] | None = None
        self._stamp: object = None
        self._info_per_frame = False
        self._lock = threading.Lock()
        AdaptiveSubscription(node, CameraInfo, source, self._on_info, depth=5, latching=True)

    def publish_for(self, header: Header, frame: Frame) -> None:
        with self._lock:
            # If the frame before had a calibration of its own, this one's is on its way.
            self._info_per_frame = self._with_stamp(self._stamp) is not None
            self._stamp = header.stamp
            self._pending = (header, frame) if self.publisher.has_subscribers else None
            self._publish_pending()

    def _with_stamp(self, stamp: object) -> CameraInfo | None:
        return next((info for info in self._infos if info.header.stamp == stamp), None)

    def _on_info(self, info: CameraInfo) -> None:
        with self._lock:
            self._infos.appendleft(info)
            self._publish_pending()

    def _publish_pending(self) -> None:
        if not self._pending or not self._infos:
            return
        header, frame = self._pending
        info = self._with_stamp(header.stamp)
        if info is None and not self._info_per_frame:
            info = info_for_frame(self._infos[0], header, frame)
        if info is None:
            return
        self.publisher.publish(info)
        self._pending = None
