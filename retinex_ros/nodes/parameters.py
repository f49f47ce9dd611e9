"""ROS parameters made from a dataclass of settings."""

from dataclasses import fields
from typing import Any, TypeVar

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.exceptions import InvalidTopicNameException
from rclpy.expand_topic_name import expand_topic_name
from rclpy.node import Node
from rclpy.validate_topic_name import validate_topic_name

from retinex_ros.errors import RetinexError

AnySettings = TypeVar("AnySettings")


def declare(node: Node, settings_class: type[AnySettings]) -> AnySettings:
    values: dict[str, Any] = {}
    for entry in fields(settings_class):  # type: ignore[arg-type]
        # The dataclass checks types itself: with a clearer message than rclpy's, and taking 1 for 1.0.
        descriptor = ParameterDescriptor(description=entry.metadata["description"], read_only=True, dynamic_typing=True)
        values[entry.name] = node.declare_parameter(entry.name, entry.default, descriptor).value
    return settings_class(**values)


def resolve_topic(node: Node, topic: str) -> str:
    """The full name after remapping."""
    try:
        validate_topic_name(topic)
        expand_topic_name(topic, node.get_name(), node.get_namespace())
    except (InvalidTopicNameException, ValueError) as error:
        raise RetinexError(f"{topic!r} is not a topic name: {str(error).splitlines()[0].rstrip(':')}") from error
    return str(node.resolve_topic_name(topic))
