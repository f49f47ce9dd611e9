"""The fast path for one set of input shapes, from its preparation to its failure."""

from pathlib import Path
from typing import Any, NamedTuple

from retinex_ros.errors import RetinexError
from retinex_ros.inference.cuda_graph import CudaGraph
from retinex_ros.inference.session import Arrays, Session
from retinex_ros.inference.tensorrt_cache import EngineBuild, EngineSpec


class Backend(NamedTuple):
    provider: str
    # Where its engines are kept, if it has to build one first.
    cache: Path | None = None


def shapes_of(inputs: Arrays) -> list[tuple[int, ...]]:
    return [array.shape for array in inputs.values()]


class FixedShapeRunner:
    """Takes the first of its backends that works, and keeps the reason why each earlier one did not."""

    def __init__(
        self, graph: bytes, backends: list[Backend], reference: Session, inputs: Arrays, states: tuple[str, ...]
    ) -> None:
        self._states = states
        self._graph = graph
        self._backends = list(backends)
        self._reference = reference
        self.shapes = shapes_of(inputs)
        self._dimensions = {
            axis: size
            for name, array in inputs.items()
            for axis, size in zip(reference.input_shapes[name], array.shape, strict=True)
            if isinstance(axis, str)
        }
        self.failures: list[str] = []
        self.engine: EngineBuild | None = None
        self.cuda_graph: CudaGraph | None = None

    def prepare(self, inputs: Arrays, *, wait: bool) -> None:
        """Go as far as is possible now. CUDA graphs belong to a thread, so this must be the one that calls `run`."""
        while self._backends and not self.cuda_graph:
            provider, cache = self._backends[0]
            try:
                if cache:
                    self.engine = self.engine or EngineBuild(EngineSpec(self._graph, provider, self._dimensions), cache)
                    if not self.engine.ready(wait=wait):
                        return
                folder = self.engine.folder if self.engine else None
                self.engine = None
                session = Session(self._graph, provider, dimensions=self._dimensions, engine_folder=folder)
                self.cuda_graph = CudaGraph(session, self._reference, inputs, self._states)
            except (RetinexError, OSError) as error:
                self._drop_backend(error)

    def run(self, inputs: Arrays) -> list[Any] | None:
        """None while there is no fast path."""
        try:
            return self.cuda_graph.run(inputs) if self.cuda_graph else None
        except RetinexError as error:
            self._drop_backend(error)
            return None

    def _drop_backend(self, error: Exception) -> None:
        self.failures.append(f"{self._backends.pop(0).provider} at a fixed size failed: {error}")
        self.engine = self.cuda_graph = None
