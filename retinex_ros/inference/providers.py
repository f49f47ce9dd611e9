"""Which of ONNX Runtime's execution providers are available, and how to install the others."""

import contextlib
import ctypes
import io
import re
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

from retinex_ros.errors import RetinexError, require
from retinex_ros.inference.gpu import find_gpu

# Fastest first.
PROVIDERS = {"tensorrt": "TensorrtExecutionProvider", "cuda": "CUDAExecutionProvider", "cpu": "CPUExecutionProvider"}
JETSON_RELEASE, JETSON_INDEX = Path("/etc/nv_tegra_release"), "https://pypi.jetson-ai-lab.io/jp6/cu126"
BUILD_FOR_CUDA = {12: '"onnxruntime-gpu[cuda,cudnn]<1.27"', 13: '"onnxruntime-gpu[cuda,cudnn]>=1.27"'}


def onnxruntime() -> Any:
    # Neither runtime can be a requirement, because installing both breaks the GPU one.
    return require("onnxruntime", ", or onnxruntime-gpu")


def reinstall_command(*, gpu: bool) -> str:
    """Both packages go first, since they share a folder and removing one breaks the other."""
    if not gpu:
        package = 'onnxruntime "numpy<2"'
    elif JETSON_RELEASE.exists():
        package = f"--no-deps --index-url {JETSON_INDEX} onnxruntime-gpu"
    else:
        found = find_gpu()
        package = BUILD_FOR_CUDA[13 if found and found.cuda[0] >= 13 else 12] + ' "numpy<2"'
    return f"pip uninstall -y onnxruntime onnxruntime-gpu && pip install {package}"


@cache
def linked_libraries(provider: str) -> list[str]:
    """NVIDIA's libraries that the provider needs, by their versioned names."""
    library = Path(onnxruntime().__file__).parent / "capi" / f"libonnxruntime_providers_{provider}.so"
    listing = subprocess.run(["ldd", library], capture_output=True, text=True, check=False).stdout
    return re.findall(r"^\s*(lib(?:cu|nv)\w+\.so\.\d+) ", listing, re.MULTILINE)


def can_load(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


@cache
def load_pip_libraries() -> None:
    """pip puts CUDA, cuDNN and TensorRT where the system's loader does not look."""
    if not all(map(can_load, linked_libraries("cuda"))):
        with contextlib.redirect_stdout(io.StringIO()):  # Whatever is still missing is reported once, by `check`.
            getattr(onnxruntime(), "preload_dlls", lambda: None)()
    with contextlib.suppress(RetinexError):
        require("tensorrt_libs")


def check(provider: str) -> None:
    """Raise the reason, with its fix, why this GPU provider is unavailable."""
    if PROVIDERS[provider] not in onnxruntime().get_available_providers():
        raise RetinexError(f"this onnxruntime was built without {provider}: {reinstall_command(gpu=True)}")
    if (gpu := find_gpu()) is None:
        raise RetinexError(
            "no NVIDIA GPU is visible: check the driver and CUDA_VISIBLE_DEVICES, and give a container --runtime nvidia"
        )
    load_pip_libraries()
    libraries = linked_libraries("cuda")
    build = f"onnxruntime-gpu {onnxruntime().__version__}"
    cuda = next((int(name.rpartition(".")[2]) for name in libraries if name.startswith("libcudart")), 0)
    if cuda > gpu.cuda[0]:
        fix = reinstall_command(gpu=True)
        raise RetinexError(f"{build} needs CUDA {cuda}, and the driver has {gpu.cuda[0]}: {fix}")
    if missing := [name for name in libraries if not can_load(name)]:
        fix = "sudo apt install nvidia-jetpack" if JETSON_RELEASE.exists() else reinstall_command(gpu=True)
        raise RetinexError(f"{build} cannot load {', '.join(missing)}: {fix}")
    if missing := [name for name in linked_libraries(provider) if not can_load(name)]:
        major = missing[0].rpartition(".")[2]
        fix = f'pip install "tensorrt-cu{cuda}-libs=={major}.*"'
        fix = "sudo apt install nvidia-jetpack" if JETSON_RELEASE.exists() else fix
        raise RetinexError(f"{build} cannot load {', '.join(missing)}: {fix}, or set provider to cuda")


def choose(wanted: str) -> tuple[list[str], str]:
    """The GPU providers to use, best first, and why a machine with a GPU gets less than the best."""
    if wanted == "cpu":
        return [], ""
    if wanted != "auto":
        try:
            check(wanted)
        except RetinexError as error:
            raise RetinexError(f"provider {wanted} is unavailable: {error}") from error
        return [wanted], ""
    usable: list[str] = []
    try:
        for provider in ("cuda", "tensorrt") if find_gpu() else ():
            check(provider)
            usable.insert(0, provider)
    except RetinexError as error:
        return usable, str(error)
    return usable, ""


def tensorrt_version() -> int:
    name = next(name for name in linked_libraries("tensorrt") if name.startswith("libnvinfer."))
    return int(ctypes.CDLL(name).getInferLibVersion())
