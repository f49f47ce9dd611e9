"""Publishing images, and subscribing to a camera whatever its reliability."""

from collections.abc import Callable

from cv_bridge import CvBridge
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from retinex_ros.live.frames import Frame
from retinex_ros.media.encodings import encoding_of

# Reliable suits every subscriber, rviz's default among them.
OUTPUT_QOS = QoSProfile(depth=5)
PUBLISHER_POLL = 0.2


class ImagePublisher:
    def __init__(self, node: Node, topic: str) -> None:
        self._bridge = CvBridge()
        self.publisher = node.create_publisher(Image, topic, OUTPUT_QOS)

    def publish(self, frame: Frame, header: Header) -> None:
        message = self._bridge.cv2_to_imgmsg(frame, encoding_of(frame))
        message.header = header
        self.publisher.publish(message)


class NewestImageSubscriber:
    """DDS keeps one frame for the callback, and a newer one replaces it, so no lag can build up.

    It is reliable while every publisher is. Reliable cannot hear a best-effort camera, and best effort loses every
    large frame from a camera that runs on Fast DDS's defaults.
    """

    def __init__(self, node: Node, topic: str, callback: Callable[[Image], None]) -> None:
        self._node, self._topic, self._callback = node, topic, callback
        self._subscribe(ReliabilityPolicy.RELIABLE)
        node.create_timer(PUBLISHER_POLL, self._follow_publishers)

    def _subscribe(self, reliability: ReliabilityPolicy) -> None:
        qos = QoSProfile(depth=1, reliability=reliability)
        self._subscription = self._node.create_subscription(Image, self._topic, self._callback, qos)

    def _follow_publishers(self) -> None:
        publishers = self._node.get_publishers_info_by_topic(self._subscription.topic_name)
        best_effort = any(entry.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT for entry in publishers)
        wanted = ReliabilityPolicy.BEST_EFFORT if best_effort else ReliabilityPolicy.RELIABLE
        if publishers and wanted != self._subscription.qos_profile.reliability:
            self._node.destroy_subscription(self._subscription)
            self._subscribe(wanted)
            self._node.get_logger().info(f"now subscribed as {wanted.name}, to match the camera")
