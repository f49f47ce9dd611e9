"""Subscribing to a camera whatever its QoS."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from retinex_ros.ros.qos import overrides
from retinex_ros.ros.runner import steady_timer

RELIABLE, BEST_EFFORT = ReliabilityPolicy.RELIABLE, ReliabilityPolicy.BEST_EFFORT
PUBLISHER_POLL_S, MIXED_QOS_TIMEOUT_S = 0.2, 2.0


@dataclass
class AdaptiveSubscription:
    """Reliable while every publisher is.

    Reliable cannot hear a best-effort camera, and best effort loses every large frame from a camera that runs on Fast
    DDS's defaults. With `latching`, it also takes what a transient-local publisher sent before it started.
    """

    node: Node
    kind: type
    topic: str
    callback: Callable[[Any], None]
    depth: int
    latching: bool = False
    raw: bool = False

    def __post_init__(self) -> None:
        self._publisher_ids: set[bytes] = set()
        self._subscribe(RELIABLE, DurabilityPolicy.VOLATILE)
        steady_timer(self.node, PUBLISHER_POLL_S, self._follow_publishers)

    def _subscribe(self, reliability: ReliabilityPolicy, durability: DurabilityPolicy) -> None:
        self._asked = (reliability, durability)
        self._quiet_since = time.monotonic()
        qos = QoSProfile(depth=self.depth, reliability=reliability, durability=durability)
        with overrides(self.node, self.topic, "subscription") as options:
            self.subscription = self.node.create_subscription(
                self.kind, self.topic, self._receive, qos, qos_overriding_options=options, raw=self.raw
            )

    def _receive(self, message: Any) -> None:
        self._quiet_since = time.monotonic()
        self.callback(message)

    def _follow_publishers(self) -> None:
        publishers = self.node.get_publishers_info_by_topic(self.subscription.topic_name)
        if not publishers:
            return
        ids = {bytes(entry.endpoint_gid) for entry in publishers}
        offers = [entry.qos_profile for entry in publishers]
        reliabilities = {offer.reliability for offer in offers}
        reliability = self._asked[0]
        if ids != self._publisher_ids:
            reliability = BEST_EFFORT if BEST_EFFORT in reliabilities else RELIABLE
            self._publisher_ids = ids
        elif len(reliabilities) > 1 and time.monotonic() - self._quiet_since > MIXED_QOS_TIMEOUT_S:
            # A camera that was killed stays in the graph for 20 s, beside the one that replaced it.
            reliability = RELIABLE if reliability == BEST_EFFORT else BEST_EFFORT
        latched = self.latching and all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
        if (reliability, durability) != self._asked:
            self.node.destroy_subscription(self.subscription)
            self._subscribe(reliability, durability)
