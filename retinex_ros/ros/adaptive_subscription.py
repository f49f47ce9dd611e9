"""Subscribing to a camera whatever its QoS."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from retinex_ros.ros.qos import overrides
from retinex_ros.ros.runner import every

RELIABLE, BEST_EFFORT = ReliabilityPolicy.RELIABLE, ReliabilityPolicy.BEST_EFFORT
# Seconds.
PUBLISHER_POLL, MIXED_PATIENCE = 0.2, 2.0


class FollowingSubscription:
    """Reliable while every publisher is.

    Reliable cannot hear a best-effort camera, and best effort loses every large frame from a camera that runs on Fast
    DDS's defaults. With `latching`, it also takes what a transient-local publisher sent before it started.
    """

    def __init__(
        self,
        node: Node,
        kind: type,
        topic: str,
        callback: Callable[[Any], None],
        *,
        depth: int,
        latching: bool = False,
        raw: bool = False,
    ) -> None:
        self._node, self._kind, self._topic, self._callback = node, kind, topic, callback
        self._depth, self._latching, self._raw = depth, latching, raw
        self._publisher_ids: set[bytes] = set()
        self._subscribe(RELIABLE, DurabilityPolicy.VOLATILE)
        every(node, PUBLISHER_POLL, self._follow_publishers)

    def _subscribe(self, reliability: ReliabilityPolicy, durability: DurabilityPolicy) -> None:
        self._asked, self._quiet_since = (reliability, durability), time.monotonic()
        qos = QoSProfile(depth=self._depth, reliability=reliability, durability=durability)
        with overrides(self._node, self._topic, "subscription") as options:
            self.subscription = self._node.create_subscription(
                self._kind, self._topic, self._receive, qos, qos_overriding_options=options, raw=self._raw
            )

    def _receive(self, message: Any) -> None:
        self._quiet_since = time.monotonic()
        self._callback(message)

    def _follow_publishers(self) -> None:
        publishers = self._node.get_publishers_info_by_topic(self.subscription.topic_name)
        if not publishers:
            return
        ids, offers = {bytes(entry.endpoint_gid) for entry in publishers}, [entry.qos_profile for entry in publishers]
        reliabilities, reliability = {offer.reliability for offer in offers}, self._asked[0]
        if ids != self._publisher_ids:
            reliability = BEST_EFFORT if BEST_EFFORT in reliabilities else RELIABLE
            self._publisher_ids = ids
        elif len(reliabilities) > 1 and time.monotonic() - self._quiet_since > MIXED_PATIENCE:
            # A camera that was killed stays in the graph for 20 s, beside the one that replaced it.
            reliability = RELIABLE if reliability == BEST_EFFORT else BEST_EFFORT
        latched = self._latching and all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
        if (reliability, durability) != self._asked:
            self._node.destroy_subscription(self.subscription)
            self._subscribe(reliability, durability)
