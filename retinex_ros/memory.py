"""Keeping frame-sized blocks of memory between frames."""

import ctypes
import platform

# From glibc's malloc.h. The second value is the most that glibc accepts.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
THRESHOLDS = {M_TRIM_THRESHOLD: 2**26, M_MMAP_THRESHOLD: 2**25}
GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_freed_frames() -> None:
    """By default glibc may hand each freed frame back to the kernel, and faulting in the next costs 3 ms at 720p."""
    if GLIBC:
        for option, size in THRESHOLDS.items():
            GLIBC.mallopt(option, size)


def release_freed_frames() -> None:
    """For when the frames change size, and the kept blocks would only be holes in the heap."""
    if GLIBC:
        GLIBC.malloc_trim(0)
