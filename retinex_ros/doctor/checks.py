"""Each check, with the fix for what it finds."""

import os
import platform
import shutil
from collections.abc import Iterator
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from retinex_ros.doctor import probes
from retinex_ros.inference.providers import JETSON_RELEASE, reinstall_command
from retinex_ros.transport import PROFILE_VARIABLES, large_image_variables, small_socket_buffer

# Only a fault stops something from working.
OK, NOTE, FAULT = "ok", "note", "FAULT"
RUNTIMES = ("onnxruntime", "onnxruntime-gpu")
PINS = 'pip install "numpy<2", and use apt\'s python3-opencv or "opencv-python-headless<4.12"'
# A camera, the node and a viewer take 64 MB each.
SHARED_MEMORY, ENOUGH_SHARED_MEMORY = Path("/dev/shm"), 2**28


class Finding(NamedTuple):
    level: str
    subject: str
    text: str


def installed(*packages: str) -> dict[str, str]:
    return {name: found.version for name in packages for found in metadata.distributions(name=name)}


def listed(versions: dict[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in versions.items())


def system() -> Iterator[Finding]:
    versions = {"Python": platform.python_version()} | installed("retinex_ros", "rclpy", "torch")
    distribution = os.environ.get("ROS_DISTRO", "not sourced")
    yield Finding(OK, "system", f"{platform.machine()}, {listed(versions)}, ROS {distribution}")
    if JETSON_RELEASE.exists():
        yield Finding(OK, "jetson", JETSON_RELEASE.read_text().splitlines()[0].lstrip("# "))
    worked, text = probes.run("libraries")
    yield Finding(OK, "libraries", text) if worked else Finding(FAULT, "libraries", f"{text}: {PINS}")
    for package, use in (("simplejpeg", "JPEG input"), ("rosbags", "bags")):
        if not find_spec(package):
            yield Finding(NOTE, package, f'missing, and needed for {use}: pip install {package} "numpy<2"')


def inference() -> Iterator[Finding]:
    driver_works, gpu = probes.run("gpu")
    yield Finding(OK if driver_works else FAULT, "gpu", gpu or "none is visible, so the CPU is used")
    has_gpu, runtimes = driver_works and bool(gpu), installed(*RUNTIMES)
    if len(runtimes) > 1:
        yield Finding(FAULT, "runtime", f"{listed(runtimes)} overwrite each other: {reinstall_command(gpu=has_gpu)}")
    elif runtimes:
        yield Finding(OK, "runtime", listed(runtimes))
    # The CPU package beside a GPU may be a choice, and TensorRT is only faster.
    levels = {"cpu": FAULT, "cuda": FAULT if "onnxruntime-gpu" in runtimes else NOTE, "tensorrt": NOTE}
    for provider in levels if has_gpu else ["cpu"]:
        worked, text = probes.run("provider", provider)
        yield Finding(OK if worked else levels[provider], provider, text)
        if not worked:
            return


def ros() -> Iterator[Finding]:
    if not find_spec("rclpy"):
        yield Finding(NOTE, "ros", "rclpy is not found, so only Python and the command work: source ROS's setup.bash")
        return
    if not find_spec("cv_bridge"):
        fix = "sudo apt install ros-$ROS_DISTRO-cv-bridge"
        yield Finding(NOTE, "cv_bridge", f"missing, and needed by camera_node: {fix}")
    else:
        worked, text = probes.run("cv_bridge")
        yield Finding(OK, "cv_bridge", text) if worked else Finding(FAULT, "cv_bridge", f"{text}: {PINS}")
    if "fastrtps" in (os.environ.get("RMW_IMPLEMENTATION") or "rmw_fastrtps_cpp"):
        yield from fast_dds()
    advice = small_socket_buffer()
    yield Finding(NOTE, "sockets", advice) if advice else Finding(OK, "sockets", "the buffers can hold a frame")


def fast_dds() -> Iterator[Finding]:
    paths = {os.environ[name] for name in PROFILE_VARIABLES if os.environ.get(name)}
    if absent := [path for path in paths if not Path(path).is_file()]:
        fix = f"correct or unset {', '.join(PROFILE_VARIABLES)}"
        yield Finding(FAULT, "dds", f"the profile {absent[0]} does not exist: {fix}")
    elif variables := large_image_variables(os.environ):
        fix = "export " + " ".join(f"{name}={path}" for name, path in variables.items())
        yield Finding(NOTE, "dds", f"no profile, so a camera started from this shell loses large frames: {fix}")
    else:
        yield Finding(OK, "dds", ", ".join(paths) or "set up by FASTDDS_BUILTIN_TRANSPORTS or the working folder")
    if SHARED_MEMORY.is_dir() and (free := shutil.disk_usage(SHARED_MEMORY).free) < ENOUGH_SHARED_MEMORY:
        yield Finding(NOTE, "memory", f"{SHARED_MEMORY} has {free >> 20} MB free: give a container --ipc=host")


def examine() -> Iterator[Finding]:
    for check in (system, inference, ros):
        yield from check()
