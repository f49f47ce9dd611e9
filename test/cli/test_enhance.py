import cv2
import numpy as np
import pytest

from support import assert_refused, noise, retinex


@pytest.fixture
def image(tmp_path):
    cv2.imwrite(str(tmp_path / "in.png"), noise(33, 47, 3))
    return tmp_path / "in.png"


@pytest.mark.parametrize("frame", [noise(33, 47, 3), noise(33, 47), noise(33, 47, 3, top=4000), noise(33, 47, 4)])
def test_the_command_gives_the_enhancers_picture(enhance, tmp_path, frame):
    source, target = tmp_path / "galería 1.PNG", tmp_path / "new folder" / "out.png"
    source.write_bytes(cv2.imencode(".png", frame)[1].tobytes())
    assert retinex("enhance", source, target).returncode == 0
    expected = enhance(frame[..., :3] if frame.ndim == 3 else frame)
    np.testing.assert_array_equal(cv2.imread(str(target), cv2.IMREAD_UNCHANGED), expected)


def test_nothing_is_overwritten_unasked(image, tmp_path):
    before, target = image.read_bytes(), tmp_path / "out.png"
    target.write_bytes(b"mine")
    assert_refused(retinex("enhance", image, image, "--force"), "is the input")
    assert_refused(retinex("enhance", image, target), "--force")
    assert (image.read_bytes(), target.read_bytes()) == (before, b"mine")
    assert retinex("enhance", image, target, "--force").returncode == 0
    assert cv2.imread(str(target)).shape == (33, 47, 3)


def test_bad_input_gives_one_line_and_no_output(image, tmp_path):
    target = tmp_path / "out.png"
    (tmp_path / "empty.png").touch()
    assert_refused(retinex("enhance", tmp_path / "absent.png", target), "absent.png")
    assert_refused(retinex("enhance", tmp_path / "empty.png", target), "not a readable image")
    assert_refused(retinex("enhance", image, tmp_path / "out.txt"), ".png")
    assert_refused(retinex("enhance", image, target, "--model", image), "not an ONNX model")
    assert_refused(retinex("enhance", image, target, "--strength", 2), "from 0 to 1")
    assert not target.exists()
