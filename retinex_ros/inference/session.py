"""ONNX Runtime sessions, and their options for each provider."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from retinex_ros.errors import RetinexError, one_line
from retinex_ros.inference.providers import PROVIDERS, onnxruntime

FATAL_ONLY = 4
# The default search times every algorithm for every layer, again at each new input shape.
CUDA_OPTIONS = {"cudnn_conv_algo_search": "HEURISTIC"}

Arrays = dict[str, NDArray[Any]]


def as_retinex_error(error: Exception) -> RetinexError:
    """A CUDA error's few useful words come after a page of C++ signatures."""
    text = one_line(error)
    summary = re.search(r"CU\w+ failure \d+: [^;]+", text)
    return RetinexError(summary[0].strip() if summary else text)


def provider_list(provider: str, *, fixed: bool, engine_folder: Path | None) -> list[tuple[str, dict[str, str]]]:
    if provider == "cpu":
        return [(PROVIDERS["cpu"], {})]
    if provider == "cuda":
        return [(PROVIDERS["cuda"], CUDA_OPTIONS | {"enable_cuda_graph": str(int(fixed))})]
    # trt_fp16_enable stays off. With it, TensorRT may run any layer in fp16; without it, it obeys the graph's types.
    cache = {"trt_engine_cache_enable": "True", "trt_engine_cache_path": str(engine_folder)}
    options = cache | {"trt_cuda_graph_enable": "True"}
    return [(PROVIDERS["tensorrt"], options), (PROVIDERS["cuda"], CUDA_OPTIONS)]


def session_options(provider: str, threads: int, dimensions: dict[str, int] | None) -> Any:
    options = onnxruntime().SessionOptions()
    # A GPU session has no work for a pool of threads.
    options.intra_op_num_threads = threads if provider == "cpu" else 1
    # Threads spin between a run's many small operators, but sleep between runs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # A plan for each input shape takes more memory than reusing freed blocks, and is no faster.
    options.enable_mem_pattern = dimensions is not None
    # Errors arrive as exceptions; the log would print each a second time.
    options.log_severity_level = FATAL_ONLY
    # With the sizes known, all the arithmetic on shapes folds away, and nothing is left that needs the CPU.
    for name, size in (dimensions or {}).items():
        options.add_free_dimension_override_by_name(name, size)
    if dimensions is not None and provider != "cpu":
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    return options


class Session:
    """With `dimensions`, the sizes of the graph's named axes, it takes only that shape and records a CUDA graph."""

    def __init__(
        self,
        graph: bytes,
        provider: str,
        *,
        threads: int = 1,
        dimensions: dict[str, int] | None = None,
        engine_folder: Path | None = None,
    ) -> None:
        providers = provider_list(provider, fixed=dimensions is not None, engine_folder=engine_folder)
        options = session_options(provider, threads, dimensions)
        # ONNX Runtime's errors share no base class but Exception.
        try:
            self.native = onnxruntime().InferenceSession(graph, options, providers=providers, enable_fallback=0)
        except Exception as error:
            raise as_retinex_error(error) from error
        self.native.disable_fallback()
        # A provider that cannot load is only logged, and skipped.
        if self.native.get_providers()[0] != PROVIDERS[provider]:
            raise RetinexError("ONNX Runtime skipped it; `retinex doctor` may tell why")
        self.provider = provider
        self.metadata: dict[str, str] = self.native.get_modelmeta().custom_metadata_map
        self.output_names: list[str] = [entry.name for entry in self.native.get_outputs()]
        self.input_shapes: dict[str, list[Any]] = {entry.name: entry.shape for entry in self.native.get_inputs()}

    def run(self, inputs: Arrays) -> list[Any]:
        """All the outputs, in the graph's order."""
        try:
            return list(self.native.run(None, {name: np.asarray(array) for name, array in inputs.items()}))
        except Exception as error:
            raise as_retinex_error(error) from error
