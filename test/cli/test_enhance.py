import signal
import subprocess
import time

import cv2
import numpy as np
import pytest
from PIL import Image

from retinex_ros import Enhancer

from recordings import write_camera_bag
from sequences import noisy, pan
from support import SCRIPTS, assert_refused, noise, retinex, retinex_here


@pytest.fixture
def image(tmp_path):
    cv2.imwrite(str(tmp_path / "in.png"), noise(33, 47, 3))
    return tmp_path / "in.png"


@pytest.mark.parametrize("frame", [noise(33, 47, 3), noise(33, 47), noise(33, 47, 3, top=60_000), noise(33, 47, 4)])
def test_the_command_gives_the_enhancers_picture(enhance, tmp_path, frame):
    source, target = tmp_path / "galería 1.PNG", tmp_path / "new folder" / "out.png"
    source.write_bytes(cv2.imencode(".png", frame)[1].tobytes())
    assert retinex("enhance", source, target).returncode == 0
    expected = np.dstack([enhance(frame[..., :3]), frame[..., 3]]) if frame.shape[2:] == (4,) else enhance(frame)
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


def save(path, image, *options):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image, options)[1].tobytes())


def load(path):
    return cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)


def files_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def test_a_folder_keeps_its_names_and_is_finished_past_bad_files(enhance, tmp_path):
    source, frame = tmp_path / "in", noisy(pan(1))[0]
    good = ["a.BMP", "a.png", "deep/er/é 1.TIFF", "deep/b.webp", "photo.JPG", "x" * 250 + ".png"]
    for name in good:
        save(source / name, frame)
    (source / "cut.jpg").write_bytes((source / "photo.JPG").read_bytes()[:-900])
    save(source / "depth.tif", np.zeros((20, 20), np.float32))
    save(source / "icon.png", frame[:8, :8])
    for stray in ("notes.txt", "._a.png"):
        (source / stray).write_text("not an image")
    result = retinex("enhance", source, tmp_path / "out")
    assert result.returncode == 1
    for words in ("cut.jpg", "float32", "icon.png", "notes.txt", "except for the 3"):
        assert words in result.stderr
    assert files_in(tmp_path / "out") == sorted(good)
    for name in good[:4]:
        np.testing.assert_array_equal(load(tmp_path / "out" / name), enhance(frame))


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_a_photograph_comes_out_upright(enhance, tmp_path, suffix):
    pixels, exif = noise(32, 48, 4, top=256), Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(pixels if suffix == ".png" else pixels[..., :3]).save(tmp_path / f"in{suffix}", exif=exif)
    assert retinex_here("enhance", tmp_path / f"in{suffix}", tmp_path / "out.png").returncode == 0
    picture = load(tmp_path / "out.png")
    np.testing.assert_array_equal(picture[..., :3], enhance(cv2.imread(str(tmp_path / f"in{suffix}"))))
    if suffix == ".jpg":
        assert picture.shape == (48, 32, 3)
    else:
        np.testing.assert_array_equal(picture[..., 3], np.rot90(pixels[..., 3], -1))


def test_a_sequence_is_a_stream_in_natural_order(tmp_path):
    frames, stream = [frame + 3 * index for index, frame in enumerate(noisy(pan(3)))], Enhancer()
    for number, frame in zip((9, 10, 11), frames, strict=True):
        save(tmp_path / "in" / f"frame{number}.png", frame)
    options = ["--sequence", "--rate", 10, "--side-by-side"]
    assert retinex_here("enhance", tmp_path / "in", tmp_path / "out", *options).returncode == 0
    for index, frame in enumerate(frames):
        expected = np.hstack([frame, stream.enhance(frame, stamp=index / 10)])
        assert cv2.absdiff(load(tmp_path / "out" / f"frame{9 + index}.png"), expected).max() <= 1


def test_no_output_folder_overwrites_the_input(tmp_path):
    source = tmp_path / "shift"
    for name in ("a.png", "shift/a.png"):
        save(source / name, noise(20, 20))
    for target in (source, source / "shift", tmp_path):
        assert_refused(retinex_here("enhance", source, target, "--force"), "never overwritten")
    assert retinex_here("enhance", source, source / "bright").returncode == 0
    assert_refused(retinex_here("enhance", source, source / "bright"), "--force")
    (source / "bright" / "mine.txt").touch()
    assert retinex_here("enhance", source, source / "bright", "--force").returncode == 0
    assert files_in(source / "bright") == [".retinex_ros_output", "a.png", "mine.txt", "shift/a.png"]
    np.testing.assert_array_equal(load(source / "shift/a.png"), noise(20, 20))


def test_no_output_becomes_part_of_a_bag_without_metadata(tmp_path):
    source = write_camera_bag(tmp_path / "in", [noise(16, 16, 3)])
    (source / "metadata.yaml").unlink()
    assert_refused(retinex_here("enhance", source, source / "out.db3"), "part of the input")


def test_an_earlier_output_inside_the_input_is_not_enhanced_again(tmp_path):
    save(tmp_path / "a.png", noise(20, 20))
    for name in ("first", "second"):
        assert retinex_here("enhance", tmp_path, tmp_path / name).returncode == 0
    assert files_in(tmp_path / "second") == [".retinex_ros_output", "a.png"]


@pytest.mark.parametrize(("suffix", "flags"), [(".png", ()), (".pgm", ()), (".tif", ("--bit-depth", 14))])
def test_an_image_files_depth_is_found_or_obeyed(tmp_path, suffix, flags):
    frame = noise(32, 32, top=4096)
    source, target = tmp_path / f"in{suffix}", tmp_path / f"out{suffix}"
    save(source, frame)
    assert retinex_here("enhance", source, target, "--side-by-side", *flags).returncode == 0
    np.testing.assert_allclose(load(target)[:, :32], frame * (255 / (16383 if flags else 4095)), atol=0.51)


@pytest.mark.parametrize(
    ("kind", "stop"), [("folder", signal.SIGTERM), ("video", signal.SIGTERM), ("bag", signal.SIGHUP)]
)
def test_an_interrupted_run_leaves_nothing(tmp_path, kind, stop):
    if kind == "bag":
        source = write_camera_bag(tmp_path / "in", [noise(16, 16, 3)] * 3000)
    else:
        source = tmp_path / "in"
        for index in range(3000):
            save(source / f"{index}.bmp", np.zeros((16, 16), np.uint8))
    command = [SCRIPTS / "retinex", "enhance", source, tmp_path / ("out.mp4" if kind == "video" else "out")]
    # The tests may be running under nohup.
    with subprocess.Popen(["env", "--default-signal=HUP", *command], stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not list(tmp_path.glob(".draft-*")):
            time.sleep(0.01)
        time.sleep(0.1)
        assert not list(tmp_path.glob("out*"))
        process.send_signal(stop)
        assert "Traceback" not in process.stderr.read()
    assert (process.returncode, list(tmp_path.iterdir())) == (130, [source])
