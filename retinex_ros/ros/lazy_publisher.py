"""A publisher that knows whether it has subscribers, so that nothing is computed for nobody."""

from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from retinex_ros.ros.qos import overrides


class LazyPublisher:
    """Reliable unless overridden, which suits every subscriber, rviz's default among them."""

    def __init__(self, node: Node, message_type: type, topic: str, *, depth: int = 5) -> None:
        with overrides(node, topic, "publisher") as options:
            qos = QoSProfile(depth=depth)
            self.native = node.create_publisher(message_type, topic, qos, qos_overriding_options=options)
        self._latched = self.native.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL

    @property
    def has_subscribers(self) -> bool:
        return bool(self._latched or self.native.get_subscription_count())

    def publish(self, message: Any) -> None:
        self.native.publish(message)
