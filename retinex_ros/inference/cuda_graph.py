"""Recording and replaying a CUDA graph: a fixed-shape session, bound to buffers that never move."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from retinex_ros.errors import RetinexError
from retinex_ros.inference.providers import onnxruntime
from retinex_ros.inference.session import Arrays, Session, as_retinex_error

# ONNX Runtime runs a session up to three times before it only replays what it recorded.
RECORDING_RUNS = 3
# In dB. The tests hold fp16 to 45; a stale or garbled output is below 20.
MIN_PSNR = 35.0


def full_scale(array: NDArray[Any]) -> int:
    return 255 if array.dtype == np.uint8 else 1


def probe_inputs(inputs: Arrays) -> list[Arrays]:
    """Two copies of the inputs, with the first tensor replaced by a rising ramp and by a falling one."""
    name, tensor = next(iter(inputs.items()))
    ramp = np.linspace(0.02, 0.6, tensor.size, dtype=np.float32).reshape(tensor.shape)
    ramp += np.random.default_rng(0).random(tensor.shape, np.float32) / 50
    ramp *= full_scale(tensor)
    return [inputs | {name: np.ascontiguousarray(values, tensor.dtype)} for values in (ramp, np.flip(ramp))]


def output_psnr(output: NDArray[Any], reference: NDArray[Any]) -> float:
    mean_squared_error = np.square(output.astype(np.float32) - reference).mean(dtype=np.float64)
    return float(10 * np.log10(full_scale(reference) ** 2 / (mean_squared_error + 1e-20)))


class DeviceArray:
    """A state that stays in its buffer on the GPU until NumPy asks for it. The next run overwrites it."""

    def __init__(self, buffer: Any, like: Any) -> None:
        self.buffer = buffer
        self.shape, self.dtype = like.shape, like.dtype

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.buffer.numpy(), dtype)


class CudaGraph:
    """Refused unless its first output agrees with `reference` on two different inputs, after it has been recorded.

    Each of the `states` is an input that shares its buffer with the output `next_<name>`.
    """

    def __init__(self, session: Session, reference: Session, inputs: Arrays, states: tuple[str, ...] = ()) -> None:
        self._session = session
        self.provider = session.provider
        probes = probe_inputs(inputs)
        expected = [reference.run(probe) for probe in probes]
        try:
            self._binding = session.native.io_binding()
            self._inputs = {name: self._buffer_like(array) for name, array in inputs.items()}
            self._states = {f"next_{name}": DeviceArray(self._inputs[name], inputs[name]) for name in states}
            self._outputs = {
                name: self._states[name].buffer if name in self._states else self._buffer_like(array)
                for name, array in zip(session.output_names, expected[0], strict=True)
            }
            for name, buffer in self._inputs.items():
                self._binding.bind_ortvalue_input(name, buffer)
            for name, buffer in self._outputs.items():
                self._binding.bind_ortvalue_output(name, buffer)
        except Exception as error:
            raise as_retinex_error(error) from error
        for _ in range(RECORDING_RUNS):
            self.run(probes[0])
        for index in (1, 0):
            psnr = output_psnr(self.run(probes[index])[0], expected[index][0])
            if math.isnan(psnr) or psnr < MIN_PSNR:
                raise RetinexError(f"its output was stale or wrong in the start-up check ({psnr:.0f} dB)")

    def _buffer_like(self, array: Any) -> Any:
        device = "cpu" if self.provider == "cpu" else "cuda"
        return onnxruntime().OrtValue.ortvalue_from_shape_and_type(array.shape, array.dtype.type, device, 0)

    def run(self, inputs: Arrays) -> list[Any]:
        try:
            for name, array in inputs.items():
                if getattr(array, "buffer", None) is not self._inputs[name]:
                    self._inputs[name].update_inplace(np.asarray(array))
            self._binding.synchronize_inputs()
            self._session.native.run_with_iobinding(self._binding)
            self._binding.synchronize_outputs()
            # The next run overwrites the buffers, so no other result may be a view of one.
            return [
                self._states.get(name) or np.require(buffer.numpy(), requirements=["OWNDATA"])
                for name, buffer in self._outputs.items()
            ]
        except Exception as error:
            raise as_retinex_error(error) from error
