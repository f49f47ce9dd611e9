"""TensorRT's engine cache, and the process that builds one.

A build takes minutes and holds the GIL, so it cannot share a process with a running stream.
"""

import hashlib
import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from retinex_ros.errors import RetinexError
from retinex_ros.files import DRAFT, atomic_write
from retinex_ros.inference.gpu import find_gpu
from retinex_ros.inference.providers import load_pip_libraries, onnxruntime, tensorrt_version
from retinex_ros.inference.session import Session

FORMAT = 1
MANIFEST = "manifest.json"
BUILD_NICENESS = 10


class EngineSpec(NamedTuple):
    # The precision is part of the graph.
    graph: bytes
    provider: str
    dimensions: dict[str, int]

    def folder(self, cache: Path) -> Path:
        """ONNX Runtime's own key leaves out the weights and the size, and would load the wrong engine."""
        versions = [onnxruntime().__version__, tensorrt_version() if self.provider == "tensorrt" else None, find_gpu()]
        key = json.dumps([FORMAT, hashlib.sha256(self.graph).hexdigest(), self.dimensions, versions], sort_keys=True)
        return cache / hashlib.sha256(key.encode()).hexdigest()[:24]


def checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def is_intact(folder: Path) -> bool:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        return all(checksum(folder / name) == expected for name, expected in manifest.items())
    except (OSError, ValueError, AttributeError):
        return False


def build_once(folder: Path, build: Callable[[Path], object]) -> None:
    """Let `build` write into a draft, which becomes `folder` atomically."""
    import fcntl  # Only Unix has it, and only a build needs it.

    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        # A second camera of the same size waits for the first one's engine.
        fcntl.flock(lock, fcntl.LOCK_EX)
        if is_intact(folder):
            return
        # A build that was killed leaves its draft behind.
        for leftover in (folder, *folder.parent.glob(f"{DRAFT}*-{folder.name}")):
            shutil.rmtree(leftover, ignore_errors=True)
        with atomic_write(folder) as draft:
            draft.mkdir()
            build(draft)
            manifest = {path.name: checksum(path) for path in draft.iterdir()}
            (draft / MANIFEST).write_text(json.dumps(manifest))


class EngineBuild:
    """Starts a build unless the cache has this engine. The build ends with this object."""

    def __init__(self, spec: EngineSpec, cache: Path) -> None:
        self.folder = spec.folder(cache)
        self._process = None
        if is_intact(self.folder):
            return
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the build)
        with tempfile.TemporaryFile() as request:
            pickle.dump((tuple(spec), self.folder), request)
            request.seek(0)
            command = [sys.executable, "-m", __name__]
            self._process = subprocess.Popen(command, stdin=request, stdout=self._log, stderr=self._log)
        weakref.finalize(self, self._process.kill)

    def ready(self, *, wait: bool) -> bool:
        if self._process is None:
            return True
        status = self._process.wait() if wait else self._process.poll()
        if status:
            self._log.seek(0)
            last_line = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise RetinexError(f"the engine's build ended with status {status}: {last_line}")
        return status == 0


def main() -> None:
    (graph, provider, dimensions), folder = pickle.load(sys.stdin.buffer)
    os.nice(BUILD_NICENESS)
    load_pip_libraries()
    # At a fixed size, making the session builds the engine.
    build_once(folder, lambda draft: Session(graph, provider, dimensions=dimensions, engine_folder=draft))


if __name__ == "__main__":
    main()
