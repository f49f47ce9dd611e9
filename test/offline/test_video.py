import struct
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from retinex_ros import Enhancer
from retinex_ros.media.sources import SourceSettings, open_source

from recordings import STAMPS, write_camera_bag, write_video
from sequences import noisy, pan
from support import assert_refused, noise, retinex_here

FRAMES = noisy(pan(12))


def encode(path, milliseconds, *, rate=30, size=(160, 120), options=None):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream("libx264", rate=rate, width=size[0], height=size[1], pix_fmt="yuv444p")
        stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
        for frame, time in zip(FRAMES, milliseconds, strict=False):
            picture = av.VideoFrame.from_ndarray(frame, "bgr24")
            picture.pts, picture.time_base = time, Fraction(1, 1000)
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return path


def contents(path):
    with av.open(str(path)) as container:
        frames = list(container.decode(video=0))
        return [frame.to_ndarray(format="bgr24") for frame in frames], [frame.time for frame in frames]


@pytest.mark.parametrize("suffix", [".mp4", ".avi", ".MKV", ".webm"])
def test_every_frame_is_kept_at_the_same_rate(tmp_path, suffix):
    target, stream = tmp_path / f"out é{suffix}", Enhancer()
    assert retinex_here("enhance", write_video(tmp_path / "in.avi", FRAMES, 12.5), target).returncode == 0
    assert cv2.VideoCapture(str(target)).get(cv2.CAP_PROP_FPS) == pytest.approx(12.5)
    for index, (picture, frame) in enumerate(zip(contents(target)[0], FRAMES, strict=True)):
        # The codecs keep colour at half size.
        pair = (cv2.blur(each, (5, 5)) for each in (picture, stream.enhance(frame, stamp=index / 12.5)))
        assert cv2.PSNR(*pair) > 33


def test_uneven_times_and_odd_sizes_are_kept(tmp_path):
    times = [0, 33, 67, 250, 290, 1500, 1533]
    assert (
        retinex_here("enhance", encode(tmp_path / "in.mkv", times, size=(161, 121)), tmp_path / "out.mp4").returncode
        == 0
    )
    pictures, seconds = contents(tmp_path / "out.mp4")
    assert pictures[0].shape == (121, 161, 3)
    np.testing.assert_allclose(seconds, np.divide(times, 1000), atol=0.0012)


def test_a_phones_video_is_turned_upright(tmp_path):
    data = bytearray(encode(tmp_path / "in.mp4", [0, 33]).read_bytes())
    # The track header's matrix, for a quarter turn clockwise.
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, 0, 0x10000, 0, -0x10000, 0)
    (tmp_path / "in.mp4").write_bytes(data)
    assert retinex_here("enhance", tmp_path / "in.mp4", tmp_path / "out.mp4", "--strength", 0).returncode == 0
    assert cv2.PSNR(cv2.VideoCapture(str(tmp_path / "out.mp4")).read()[1], np.rot90(FRAMES[0], -1).copy()) > 28


def test_the_broadcast_rate_is_kept_exactly(tmp_path):
    source = encode(tmp_path / "in.mkv", [round(index * 1001 / 30) for index in range(12)], rate=Fraction(30000, 1001))
    assert retinex_here("enhance", source, tmp_path / "out.mp4").returncode == 0
    with av.open(str(tmp_path / "out.mp4")) as container:
        assert container.streams.video[0].average_rate == Fraction(30000, 1001)


@pytest.mark.parametrize("name", ["in.mp4", "in.mkv"])
def test_a_video_that_was_cut_short_is_named_and_what_is_left_is_written(tmp_path, name):
    source = encode(tmp_path / name, range(0, 1200, 100), rate=10, options={"movflags": "faststart"})
    with av.open(str(source)) as container:
        end = list(container.demux())[5].pos
    source.write_bytes(source.read_bytes()[:end])
    result = retinex_here("enhance", source, tmp_path / "out.mp4")
    assert (result.returncode, "cut short" in result.stderr) == (1, True)
    assert len(contents(tmp_path / "out.mp4")[0]) == 5


def test_a_bag_becomes_a_video_to_look_at(tmp_path):
    bag = write_camera_bag(tmp_path / "bag", FRAMES)
    assert retinex_here("enhance", bag, tmp_path / "out.mp4", "--side-by-side").returncode == 0
    pictures, seconds = contents(tmp_path / "out.mp4")
    assert (len(pictures), pictures[0].shape, seconds[-1]) == (12, (120, 320, 3), pytest.approx(11 / 30))


def test_a_bags_other_topics_do_not_stretch_its_video(tmp_path):
    bag = write_camera_bag(
        tmp_path / "bag", FRAMES, beside=[("/late", "std_msgs/msg/Empty", STAMPS[0] + 4 * 10**10, b"")]
    )
    assert retinex_here("enhance", bag, tmp_path / "out.avi").returncode == 0
    seconds = contents(tmp_path / "out.avi")[1]
    assert seconds[-1] - seconds[0] == pytest.approx(11 / 30)


def film(path, *, pixel_aspect=1, sound_seconds=0):
    """Twelve grey frames at 10 Hz, each a level brighter than the last."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=10, width=64, height=48, options={"qp": "0", "bf": "0"})
        stream.codec_context.sample_aspect_ratio = Fraction(pixel_aspect)
        sound = container.add_stream("pcm_s16le", rate=8000, layout="mono") if sound_seconds else None
        for index in range(12):
            planes = np.vstack([np.full((48, 64), 20 + index, np.uint8), np.full((24, 64), 128, np.uint8)])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        container.mux(stream.encode())
        for index in range(10 * sound_seconds):
            samples = av.AudioFrame.from_ndarray(np.zeros((1, 800), np.int16), "s16", "mono")
            samples.sample_rate, samples.pts = 8000, 800 * index
            container.mux(sound.encode(samples))
    return path


def frames_and_faults(path):
    faults = []
    return [stamped.frame for stamped in open_source(path, SourceSettings(), faults.append).frames], faults


@pytest.mark.parametrize("name", ["in.mkv", "in.avi"])
def test_a_video_with_sound_is_whole_or_named_as_cut(tmp_path, name):
    whole = film(path := tmp_path / name, sound_seconds=2).read_bytes()
    frames, faults = frames_and_faults(path)
    assert (len(frames), faults) == (12, [])
    path.write_bytes(whole[: len(whole) // 2])
    assert "cut short" in frames_and_faults(path)[1][-1]


def test_dark_levels_are_rounded_to_the_nearest_whatever_the_name(tmp_path):
    frames, _ = frames_and_faults(film(tmp_path / "in.mkv").rename(tmp_path / "recording"))
    np.testing.assert_allclose([frame.mean() for frame in frames], np.arange(4, 16) * 255 / 219, atol=0.51)


@pytest.mark.parametrize(("pixel_aspect", "shape"), [("3/2", (48, 96, 3)), ("3/4", (64, 64, 3))])
def test_anamorphic_video_keeps_its_shape(tmp_path, pixel_aspect, shape):
    assert frames_and_faults(film(tmp_path / "in.mp4", pixel_aspect=pixel_aspect))[0][0].shape == shape


def test_the_depth_of_a_16_bit_video_is_found(tmp_path):
    frame = noise(48, 64, top=4096)
    with av.open(str(tmp_path / "in.mkv"), "w") as container:
        stream = container.add_stream("ffv1", rate=10, width=64, height=48, pix_fmt="gray16le")
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(frame, "gray16le")), *stream.encode()])
    np.testing.assert_allclose(frames_and_faults(tmp_path / "in.mkv")[0][0][..., 1] / 65535, frame / 4095, atol=1e-3)


def test_what_is_no_video_is_refused(tmp_path):
    (tmp_path / "text.mp4").write_text("not a video")
    assert_refused(retinex_here("enhance", tmp_path / "text.mp4", tmp_path / "out.mp4"), "not a readable video")
    assert_refused(retinex_here("enhance", write_video(tmp_path / "in.avi", FRAMES), tmp_path / "out.png"), ".mp4")
    assert not list(tmp_path.glob("*out*"))
