import cv2
import onnx
import onnxruntime
import pytest

from retinex_ros import Enhancer, RetinexError, Settings
from retinex_ros.shipped import shipped

MODEL = shipped("models/retinex.onnx")
HAS_CUDA = "CUDAExecutionProvider" in onnxruntime.get_available_providers()


def relabelled(**metadata):
    model = onnx.load(MODEL)
    onnx.helper.set_model_props(model, metadata)
    return model.SerializeToString()


def with_a_changed_weight():
    weights = max((tensor.raw_data for tensor in onnx.load(MODEL).graph.initializer), key=len)
    return MODEL.read_bytes().replace(weights, bytes([weights[0] ^ 1]) + weights[1:])


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        pytest.param(None, "no model file", id="missing"),
        pytest.param(b"", "damaged", id="empty"),
        pytest.param(MODEL.read_bytes()[:100_000], "damaged", id="cut short"),
        pytest.param(with_a_changed_weight(), "damaged", id="one bit"),
        pytest.param(shipped("models/retinex.pt").read_bytes(), "not an ONNX model", id="checkpoint"),
        pytest.param(relabelled(), "not a retinex_ros model", id="foreign"),
        pytest.param(relabelled(**{"retinex_ros.format": "3"}), "format 3.*upgrade", id="newer"),
    ],
)
def test_an_unusable_model_gives_one_line(tmp_path, capfd, contents, words):
    path = tmp_path / "model.onnx"
    if contents is not None:
        path.write_bytes(contents)
    with pytest.raises(RetinexError, match=words) as refusal:
        Enhancer(Settings(model=str(path)))
    assert str(path) in str(refusal.value)
    assert "\n" not in str(refusal.value)
    assert capfd.readouterr() == ("", "")


@pytest.mark.skipif(HAS_CUDA, reason="onnxruntime-gpu is installed")
def test_without_cuda_auto_takes_the_cpu_and_cuda_is_an_error():
    assert Enhancer().provider == "cpu"
    for provider in ("cuda", "tensorrt"):
        with pytest.raises(RetinexError, match=f"provider {provider} is unavailable.*pip install.*onnxruntime-gpu"):
            Enhancer(Settings(provider=provider))


def test_a_model_without_its_other_forms_still_runs(tmp_path, enhance, tunnel):
    (tmp_path / "plain.onnx").write_bytes(relabelled(**{"retinex_ros.format": "2", "retinex_ros.size_multiple": "16"}))
    dark = tunnel.view(1).dark
    assert cv2.PSNR(Enhancer(Settings(model=str(tmp_path / "plain.onnx"))).enhance(dark), enhance(dark)) > 46


def test_outputs_are_taken_by_name_from_an_edited_graph(tmp_path, enhance, tunnel):
    model = onnx.load_from_string(relabelled(**{"retinex_ros.format": "2", "retinex_ros.size_multiple": "16"}))
    model.graph.output.insert(1, onnx.ValueInfoProto(name=model.graph.node[0].output[0]))
    onnx.save(model, tmp_path / "edited.onnx")
    dark = tunnel.view(1).dark
    assert cv2.PSNR(Enhancer(Settings(model=str(tmp_path / "edited.onnx"))).enhance(dark), enhance(dark)) > 46
