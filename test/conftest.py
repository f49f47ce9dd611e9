import contextlib
import itertools
import os
import shutil
import signal
import subprocess

import cv2
import onnxruntime
import pytest
import rclpy
from hypothesis import settings
from rclpy.signals import SignalHandlerOptions

from retinex_ros import Enhancer
from retinex_ros.simulation.tunnel import Tunnel
from retinex_ros.transport import loopback_variables

from support import CHECKOUT, Rig

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")
# Two runs on one machine seldom share a domain, and never the demo's.
os.environ.update(loopback_variables(domain=50 + os.getpid() % 30))
# The tests' networks are tiny, and on a busy machine more threads only wait for each other.
os.environ["OMP_NUM_THREADS"] = "1"
RIG_NUMBERS = itertools.count()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Each node test keeps several processes busy, so two at once would starve each other."""
    for item in items:
        if item.path.parent.name == "nodes":
            item.add_marker(pytest.mark.xdist_group("nodes"))


@pytest.fixture(scope="session")
def tunnel():
    return Tunnel()


@pytest.fixture(scope="session")
def enhance():
    """For stills, which leave no state behind."""
    return Enhancer().enhance


@pytest.fixture(scope="session")
def pair_folders(tmp_path_factory):
    """Three scenes, each in two exposures."""
    root = tmp_path_factory.mktemp("pairs")
    for folder in ("dark", "lit"):
        (root / folder).mkdir()
    truth = Tunnel(width=288, height=192).view(0).truth
    for scene, lit in enumerate((truth[:96, :96], truth[96:, 96:192], truth[48:144, 192:])):
        for divisor in (6, 10):
            cv2.imwrite(str(root / "lit" / f"{scene}-{divisor}.png"), lit)
            cv2.imwrite(str(root / "dark" / f"{scene}-{divisor}.png"), lit // divisor)
    return root / "dark", root / "lit"


@pytest.fixture(scope="session")
def unused_gpu(tmp_path_factory):
    """Variables under which a process finds a GPU that its ONNX Runtime cannot use."""
    if not shutil.which("cc") or "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        pytest.skip("needs a C compiler, and the CPU build of ONNX Runtime")
    folder = tmp_path_factory.mktemp("driver")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", folder / "libcuda.so.1", CHECKOUT / "test/driver.c"], check=True)
    return {"LD_LIBRARY_PATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")]))}


@pytest.fixture(scope="session")
def ros():
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    yield
    rclpy.shutdown()


@pytest.fixture
def rig(ros, tmp_path):
    rig = Rig(f"/test_{os.getpid()}_{next(RIG_NUMBERS)}", tmp_path)
    yield rig
    for process in rig.processes:
        # A killed process would leave its shared memory behind, so ask first.
        try:
            process.stop()
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.popen.pid, signal.SIGKILL)
    rig.node.destroy_node()
