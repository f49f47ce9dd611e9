"""Resolving and checking topic names."""

from rclpy.exceptions import InvalidTopicNameException
from rclpy.expand_topic_name import expand_topic_name
from rclpy.node import Node
from rclpy.validate_topic_name import validate_topic_name

from retinex_ros.errors import RetinexError


def resolve_topic(node: Node, topic: str) -> str:
    """The full name after remapping."""
    try:
        validate_topic_name(topic)
        expand_topic_name(topic, node.get_name(), node.get_namespace())
    except (InvalidTopicNameException, ValueError) as error:
        raise RetinexError(f"{topic!r} is not a topic name: {str(error).splitlines()[0].rstrip(':')}") from error
    return str(node.resolve_topic_name(topic))
