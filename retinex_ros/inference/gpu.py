"""The NVIDIA driver, asked directly: ONNX Runtime lists CUDA as available whether or not there is a GPU."""

import ctypes
from functools import cache
from typing import NamedTuple

from retinex_ros.errors import RetinexError

# From cuda.h.
STUB_LIBRARY, NO_DEVICE, CAPABILITY_ATTRIBUTES, BLOCKING_SYNC = 34, 100, (75, 76), 4


class Gpu(NamedTuple):
    name: str
    capability: str
    # The newest CUDA that the driver can run: major, minor.
    cuda: tuple[int, int]


@cache
def find_gpu() -> Gpu | None:
    """The first visible GPU, which is the one that is used."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    if (status := driver.cuInit(0)) in (STUB_LIBRARY, NO_DEVICE):
        return None
    if status:
        raise RetinexError(
            f"the NVIDIA driver did not start (CUDA error {status}): reboot if it was just upgraded, "
            "and on a Jetson join the video group"
        )
    name = ctypes.create_string_buffer(256)
    version, major, minor = (ctypes.c_int() for _ in range(3))
    driver.cuDeviceGetName(name, len(name), 0)
    driver.cuDriverGetVersion(ctypes.byref(version))
    for number, attribute in zip((major, minor), CAPABILITY_ATTRIBUTES, strict=True):
        driver.cuDeviceGetAttribute(ctypes.byref(number), attribute, 0)
    return Gpu(name.value.decode(), f"{major.value}.{minor.value}", (version.value // 1000, version.value % 1000 // 10))


def sleep_while_waiting() -> None:
    """By default a thread that waits for the GPU spins, which costs a Jetson one of its six cores."""
    ctypes.CDLL("libcuda.so.1").cuDevicePrimaryCtxSetFlags_v2(0, BLOCKING_SYNC)
