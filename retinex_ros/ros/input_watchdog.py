"""Why no frames arrive, and how to fix it."""

import os
import time

from rclpy.node import Node
from rclpy.qos import QoSCompatibility, ReliabilityPolicy, qos_check_compatible
from rclpy.subscription import Subscription
from rclpy.utilities import get_rmw_implementation_identifier

from retinex_ros.media.topics import COMPRESSED, COMPRESSED_IMAGE, IMAGE, is_compressed
from retinex_ros.transport import PROFILE_VARIABLES, profile_for, small_socket_buffer

# How long a node goes without a frame, or stays on one frame, before it says so.
INPUT_TIMEOUT_S = 3.0


def image_topics(node: Node) -> list[str]:
    """Those that another node publishes."""
    me = (node.get_name(), node.get_namespace())
    return sorted(
        topic
        for topic, types in node.get_topic_names_and_types()
        if {IMAGE, COMPRESSED_IMAGE} & set(types)
        and any((entry.node_name, entry.node_namespace) != me for entry in node.get_publishers_info_by_topic(topic))
    )


def transport_causes(reliability: ReliabilityPolicy) -> list[str]:
    causes = []
    if "fastrtps" in get_rmw_implementation_identifier():
        fate = "lost" if reliability == ReliabilityPolicy.BEST_EFFORT else "held up"
        causes.append(
            f"{reliability.name.lower().replace('_', '-')} frames over 512 kB are {fate} in Fast DDS's default shared "
            f"memory (start the camera with {' and '.join(PROFILE_VARIABLES)} set to {profile_for(os.environ)})"
        )
    return [*causes, *filter(None, [small_socket_buffer()])]


def cause_of_silence(node: Node, subscription: Subscription) -> str:
    topic, qos = subscription.topic_name, subscription.qos_profile
    publishers = node.get_publishers_info_by_topic(topic)
    if not publishers:
        return "nothing publishes it: check `input`, the camera and ROS_DOMAIN_ID"
    publisher = publishers[-1]
    if publisher.topic_type not in (IMAGE, COMPRESSED_IMAGE):
        return f"it is a {publisher.topic_type}, which cannot be decoded: use the camera's raw or compressed topic"
    if publisher.topic_type != (expected := COMPRESSED_IMAGE if is_compressed(topic) else IMAGE):
        return f"it is a {publisher.topic_type}, not a {expected}: only a compressed topic's name ends in {COMPRESSED}"
    verdict, reason = qos_check_compatible(publisher.qos_profile, qos)
    if verdict == QoSCompatibility.ERROR:
        return f"the QoS of {publisher.node_name} does not match ({reason.strip(' ;')}): remove qos_overrides.{topic}"
    causes = [*transport_causes(qos.reliability), "it is paused, stalled or has just died"]
    return f"{publisher.node_name} publishes it, so either {', or '.join(causes)}"


def describe_silence(node: Node, subscription: Subscription, last_arrival: float) -> str:
    """Empty while frames come."""
    if (quiet := time.monotonic() - last_arrival) < INPUT_TIMEOUT_S:
        return ""
    cause = cause_of_silence(node, subscription)
    seen = ", ".join(image_topics(node)) or "none"
    return f"no frames on {subscription.topic_name} for {quiet:.0f} s: {cause}. Image topics seen: {seen}"
