"""Probes that each run in a process of their own, because a broken library can crash the one that loads it."""

import subprocess
import sys
import time
from typing import NamedTuple

from retinex_ros.errors import RetinexError, one_line

# A Jetson can take many minutes over an engine.
PROBE_TIMEOUT_S = 1800
TIMED_FRAMES = 10


class Outcome(NamedTuple):
    worked: bool
    text: str


def libraries() -> str:
    import cv2
    import numpy as np

    cv2.cvtColor(np.zeros((2, 2, 3), np.uint8), cv2.COLOR_BGR2GRAY)
    return f"NumPy {np.__version__}, OpenCV {cv2.__version__}"


def gpu() -> str:
    from retinex_ros.inference.gpu import find_gpu

    found = find_gpu()
    return f"{found.name}, capability {found.capability}, CUDA up to {found.cuda[0]}.{found.cuda[1]}" if found else ""


def provider(name: str) -> str:
    from retinex_ros import Enhancer, Settings
    from retinex_ros.inference.providers import tensorrt_version
    from retinex_ros.simulation.tunnel import Tunnel

    enhancer, dark = Enhancer(Settings(provider=name)), Tunnel().view(1).dark
    enhancer.prepare(dark)
    start = time.perf_counter()
    pictures = [enhancer.enhance(dark) for _ in range(TIMED_FRAMES)]
    milliseconds = 1000 * (time.perf_counter() - start) / TIMED_FRAMES
    if enhancer.fallback or not pictures[-1].mean() > 2 * dark.mean():
        raise RetinexError(enhancer.fallback or "it ran, but did not brighten a dark frame")
    version = f", TensorRT {tensorrt_version()}" if name == "tensorrt" else ""
    return f"a 640x480 frame in {milliseconds:.1f} ms{version}"


def cv_bridge() -> str:
    import numpy as np
    from cv_bridge import CvBridge

    bridge = CvBridge()
    # The conversion goes through the compiled half, which is the one that is bound to NumPy's version.
    bridge.imgmsg_to_cv2(bridge.cv2_to_imgmsg(np.zeros((2, 2, 3), np.uint8), "bgr8"), "rgb8")
    return "converts an image"


def run(name: str, *arguments: str) -> Outcome:
    try:
        command = [sys.executable, "-m", __name__, name, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, timeout=PROBE_TIMEOUT_S)
    except subprocess.TimeoutExpired:
        return Outcome(False, f"gave no answer in {PROBE_TIMEOUT_S} s")
    last_line = (done.stderr if done.returncode else done.stdout).removesuffix("\n").rpartition("\n")[2]
    return Outcome(not done.returncode, f"crashed with signal {-done.returncode}" if done.returncode < 0 else last_line)


if __name__ == "__main__":
    try:
        print(globals()[sys.argv[1]](*sys.argv[2:]))
    except RetinexError as error:
        sys.exit(one_line(error))
    except Exception as error:
        sys.exit(f"{type(error).__name__}: {one_line(error)}")
