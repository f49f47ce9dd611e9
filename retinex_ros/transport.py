"""What DDS needs from its surroundings to carry large images."""

import os
from collections.abc import Mapping
from pathlib import Path

from retinex_ros.shipped import shipped

# Fast DDS 2 (Humble, Jazzy) reads the first of each pair, and Fast DDS 3 (Kilted) the second.
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
PROFILES_IN_WORKING_FOLDER = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
DEMO_DOMAIN = 87
SOCKET_BUFFER_LIMIT, ENOUGH_SOCKET_BUFFER = Path("/proc/sys/net/core/rmem_max"), 2**24


def is_local(environment: Mapping[str, str]) -> bool:
    """Whether ROS is kept to this host."""
    discovery_range = environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE")
    return environment.get("ROS_LOCALHOST_ONLY") == "1" or discovery_range == "LOCALHOST"


def profile_for(environment: Mapping[str, str]) -> Path:
    # ROS keeps a profile's transports beside its own, so the usual profile would open up a localhost-only system.
    return shipped("config/fastdds_localhost.xml" if is_local(environment) else "config/fastdds.xml")


def large_image_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """The variables to add to `environment`: none where the user has set up Fast DDS's transports."""
    if any(environment.get(name) for name in (*PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS")):
        return {}
    if any(Path(name).exists() for name in PROFILES_IN_WORKING_FOLDER):
        return {}
    return dict.fromkeys(PROFILE_VARIABLES, str(profile_for(environment)))


def small_socket_buffer() -> str:
    """The trouble and its fix, or nothing if the kernel allows enough."""
    if not SOCKET_BUFFER_LIMIT.exists() or (limit := int(SOCKET_BUFFER_LIMIT.read_text())) >= ENOUGH_SOCKET_BUFFER:
        return ""
    return (
        f"frames sent over UDP overflow the {limit // 1024} kB socket buffer "
        f"(sysctl -w net.core.rmem_max={ENOUGH_SOCKET_BUFFER} net.core.rmem_default={ENOUGH_SOCKET_BUFFER})"
    )


def loopback_variables(domain: int) -> dict[str, str]:
    """The variables that keep the demo and the tests away from any robot, whatever the shell has set up."""
    local = {
        "ROS_DOMAIN_ID": str(domain),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        # Humble knows only this one, and later releases warn of it.
        "ROS_LOCALHOST_ONLY": "1" if os.environ.get("ROS_DISTRO") == "humble" else "",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
    }
    return local | large_image_variables(local)
