"""ROS's standard qos_overrides parameters."""

from collections.abc import Iterator
from contextlib import contextmanager

from rclpy.node import Node
from rclpy.qos import QoSPolicyKind
from rclpy.qos_overriding_options import QoSOverridingOptions

from retinex_ros.errors import RetinexError, one_line
from retinex_ros.ros.parameters import given


@contextmanager
def overrides(node: Node, topic: str, role: str) -> Iterator[QoSOverridingOptions]:
    """Options for making a "publisher" or a "subscription" inside the block.

    Only the policies that the user has set are declared, because a declared one could no longer follow the camera.
    """
    prefix = f"qos_overrides.{node.resolve_topic_name(topic)}.{role}"
    policies = [policy for policy in QoSPolicyKind if f"{prefix}.{policy.name.lower()}" in given(node)]
    try:
        yield QoSOverridingOptions(policies)
    except Exception as error:  # rclpy raises four unrelated types for a bad value
        if not policies:
            raise
        raise RetinexError(f"{prefix} cannot be used: {one_line(error)}") from error
