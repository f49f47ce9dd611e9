"""Publishers that know whether anyone is watching."""

from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from retinex_ros.ros.qos import overrides


class Outlet:
    """Reliable unless overridden, which suits every subscriber, rviz's default among them."""

    def __init__(self, node: Node, message_type: type, topic: str, *, depth: int = 5) -> None:
        with overrides(node, topic, "publisher") as options:
            self.publisher = node.create_publisher(
                message_type, topic, QoSProfile(depth=depth), qos_overriding_options=options
            )
        self._latched = self.publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL

    @property
    def watched(self) -> bool:
        return bool(self._latched or self.publisher.get_subscription_count())

    def publish(self, message: Any) -> None:
        self.publisher.publish(message)
