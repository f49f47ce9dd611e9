"""A node that only passes frames on: the benchmark's measure of what ROS itself costs."""

from rclpy.node import Node
from sensor_msgs.msg import Image

from retinex_ros.ros.runner import run_node


def relay(node: Node) -> None:
    # Serialized bytes are the least work that a Python node can do.
    output = node.create_publisher(Image, "enhanced/image", 5)
    node.create_subscription(Image, "camera/image_raw", output.publish, 1, raw=True)


def main() -> int:
    return run_node("relay", relay)
