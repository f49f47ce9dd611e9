"""An ONNX file, run on the best provider that works.

One session takes any input shapes at once. On a GPU, shapes that keep coming get a fast path of their own.
"""

import contextlib
import os
import threading
from pathlib import Path
from typing import Any

from retinex_ros.errors import RetinexError
from retinex_ros.inference.fixed_shape import Backend, FixedShapeRunner, shapes_of
from retinex_ros.inference.gpu import sleep_while_waiting
from retinex_ros.inference.providers import choose, onnxruntime
from retinex_ros.inference.session import Arrays, Session

# Runs in a row with the same shapes. Fewer would give a folder of photographs an engine for each size.
RUNS_BEFORE_FIXED_SHAPE = 10
# While one thread records a CUDA graph, no other may use the GPU.
GPU_LOCK = threading.Lock()


def cache_folder(engine_cache: str) -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "retinex_ros", "engines")
    return Path(engine_cache or default).expanduser().absolute()


class Runtime:
    def __init__(self, path: Path, *, provider: str, threads: int, engine_cache: str = "") -> None:
        onnxruntime()  # If it is missing, that is the error, and not a damaged model.
        if not path.is_file():
            raise RetinexError(f"there is no model file at {path}")
        self.path = path
        self.contents = self._fixed_shape_graph = path.read_bytes()
        self._requested_provider = provider
        self._threads = threads
        gpu_providers, self._fallback = choose(provider)
        try:
            self._session = Session(self.contents, "cpu", threads=1 if gpu_providers else threads)
        except RetinexError as error:
            raise RetinexError(f"{path} is damaged or is not an ONNX model: {error}") from error
        self.metadata = self._session.metadata
        self.input_shapes = self._session.input_shapes
        # Inputs that stay on the GPU between runs of the fast path, each with an output `next_<name>`.
        self.states: tuple[str, ...] = ()
        self.provider = "cpu"
        cache = cache_folder(engine_cache) if "tensorrt" in gpu_providers else None
        self._backends = [Backend(name, cache if name == "tensorrt" else None) for name in gpu_providers]
        self._fixed: FixedShapeRunner | None = None
        self._last_shapes: list[tuple[int, ...]] = []
        self._repeats = 0
        self._has_run = False
        if gpu_providers:
            self._start_cuda()

    @property
    def fallback(self) -> str:
        """Why the GPU is used less well than it could be; empty if it is not, or if there is none."""
        failures = self._fixed.failures if self._fixed else []
        return "; ".join(filter(None, [self._fallback, *failures]))

    @property
    def building(self) -> bool:
        fixed = self._fixed  # Another thread may replace it.
        return bool(fixed and fixed.engine)

    @property
    def on_cpu(self) -> bool:
        """Whether no GPU is in use, or will be."""
        return not self._backends

    def use_on_cpu(self, graph: bytes) -> None:
        """Run another graph from now on, which may have another interface."""
        self._session = Session(graph, "cpu", threads=self._threads)
        self.input_shapes = self._session.input_shapes

    def use_at_fixed_shape(self, graph: bytes) -> None:
        """Give the GPU's fast path another graph with the same interface, such as one in fp16."""
        if self._backends:
            self._fixed_shape_graph = graph

    def run(self, inputs: Arrays, *, prepare: bool = False) -> Arrays:
        """The outputs by name, in the graph's order. With `prepare`, first wait for these shapes' fast path."""
        try:
            with GPU_LOCK if self._backends else contextlib.nullcontext():
                outputs = self._run_fixed_shape(inputs, prepare) if self._backends else None
                if outputs is None:
                    outputs = self._run_any_shape(inputs)
        except RetinexError as error:
            raise RetinexError(f"{self.path} failed to run: {error}") from error
        return dict(zip(self._session.output_names, outputs, strict=True))

    def _start_cuda(self) -> None:
        sleep_while_waiting()
        try:
            with GPU_LOCK:
                self._session = Session(self.contents, "cuda")
            self.provider = "cuda"
        except RetinexError as error:
            self._fall_back_to_cpu(error)

    def _run_fixed_shape(self, inputs: Arrays, prepare: bool) -> list[Any] | None:
        shapes = shapes_of(inputs)
        self._repeats = self._repeats + 1 if shapes == self._last_shapes else 1
        self._last_shapes = shapes
        if not self._fixed or self._fixed.shapes != shapes:
            if not prepare and self._repeats < RUNS_BEFORE_FIXED_SHAPE:
                return None
            self._fixed = FixedShapeRunner(self._fixed_shape_graph, self._backends, self._session, inputs, self.states)
        self._fixed.prepare(inputs, wait=prepare)
        outputs = self._fixed.run(inputs)
        if self._fixed.cuda_graph:
            self.provider = self._fixed.cuda_graph.provider
        elif self._requested_provider == "tensorrt" and self._fixed.failures:
            raise RetinexError(f"{self._fixed.failures[0]}; set provider to auto to go on without it")
        return outputs

    def _run_any_shape(self, inputs: Arrays) -> list[Any]:
        try:
            outputs = self._session.run(inputs)
        except RetinexError as error:
            if self._has_run or self._session.provider == "cpu":
                raise
            # A missing cuDNN, or a build for other GPUs, shows only at the first run.
            self._fall_back_to_cpu(error)
            outputs = self._session.run(inputs)
        self.provider = self._session.provider
        self._has_run = True
        return outputs

    def _fall_back_to_cpu(self, error: RetinexError) -> None:
        reason = f"CUDA did not start: {error}"
        if self._requested_provider != "auto":
            raise RetinexError(f"provider {self._requested_provider} is unavailable: {reason}") from error
        self._session = Session(self.contents, "cpu", threads=self._threads)
        self._backends = []
        self._fixed = None
        self._fallback = reason
