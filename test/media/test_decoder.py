from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from cv_bridge import CvBridge
from hypothesis import given, settings
from hypothesis import strategies as st

from retinex_ros import RetinexError
from retinex_ros.media.decoder import Decoder
from retinex_ros.media.encodings import LAYOUTS

from support import decode, message_of, noise


@pytest.mark.parametrize("encoding", ["mono8", "bgr8", "rgb8", "bgra8", "rgba8"])
def test_agrees_with_cv_bridge(encoding):
    image = message_of(noise(16, 20, LAYOUTS[encoding].channels, top=256), encoding)
    expected = CvBridge().imgmsg_to_cv2(image, "mono8" if encoding == "mono8" else "bgr8")
    np.testing.assert_array_equal(decode(image), expected)


@given(
    order=st.sampled_from(["mono", "bgr", "rgb", "bgra", "rgba"]),
    bits=st.sampled_from([8, 16]),
    size=st.tuples(st.integers(16, 21), st.integers(16, 21)),
    padding=st.integers(0, 7),
    big_endian=st.booleans(),
)
def test_padded_rows_and_either_byte_order_give_the_same_pixels(order, bits, size, padding, big_endian):
    planes = dict(zip("bgra", noise(4, *size, top=2**bits), strict=True))
    sent = planes["g"] if order == "mono" else np.dstack([planes[name] for name in order])
    rows = [row.astype(f"{'>' if big_endian else '<'}u{bits // 8}").tobytes() + b"\xff" * padding for row in sent]
    image = SimpleNamespace(height=size[0], width=size[1], step=len(rows[0]), data=b"".join(rows))
    image.encoding, image.is_bigendian = f"{order}{bits}", big_endian
    np.testing.assert_array_equal(decode(image), sent if order == "mono" else np.dstack([planes[n] for n in "bgr"]))


@given(
    encoding=st.sampled_from([*LAYOUTS, "", "32FC1"]),
    size=st.tuples(*[st.sampled_from([0, 16, 17, 18, 2**32 - 1])] * 2),
    step=st.integers(0, 150),
    rows=st.sampled_from([16, 17, 18, 24, 27, 48, 54]),
    surplus=st.sampled_from([-1, 0, 0, 0, 1]),
)
@settings(max_examples=1500)
def test_any_message_is_decoded_at_its_stated_size_or_refused(encoding, size, step, rows, surplus):
    data = bytes(max(rows * step + surplus, 0))
    image = SimpleNamespace(height=size[0], width=size[1], encoding=encoding, is_bigendian=0, step=step, data=data)
    try:
        shape = decode(image).shape
    except RetinexError:
        return
    assert shape in (size, (*size, 3))
    layout = LAYOUTS[encoding]
    rows, row_bytes = int(size[0] * layout.planes), size[1] * layout.channels * layout.sample_bytes
    assert len(data) == rows * row_bytes or (rows - 1) * step + row_bytes <= len(data) <= rows * step + len(data) // 8


@pytest.mark.parametrize(("step", "spare"), [(0, 0), (4, 0), (32, 0), (100, 0), (1536, 0), (96, 1), (96, 100)])
def test_a_wrong_step_or_spare_bytes_are_harmless_where_one_layout_fits(step, spare):
    frame = noise(16, 32, 3)
    image = SimpleNamespace(height=16, width=32, encoding="bgr8", is_bigendian=0, step=step)
    image.data = frame.tobytes() + bytes(spare)
    np.testing.assert_array_equal(decode(image), frame)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"data": bytes(100)}, "needs 1536 bytes, not 100"),
        ({"step": 64, "data": bytes(1024)}, "step of 96 or more, not 64"),
        ({"data": bytes(1600)}, "needs 1536 bytes, not 1600"),
        ({"data": bytes(2048)}, "needs 1536 bytes, not 2048"),
        ({"width": 0}, "0x16 frame is below the limit"),
        ({"width": 100_000}, "above the limit"),
        ({"encoding": "h264"}, "'h264' is unknown"),
        ({"encoding": "16UC1"}, "depth image.*mono16"),
        ({"encoding": "32FC1"}, "depth image"),
        ({"encoding": "yuyv", "width": 31}, "odd size"),
    ],
)
def test_a_malformed_frame_is_refused_with_its_cause(change, words):
    sound = {"height": 16, "width": 32, "encoding": "bgr8", "is_bigendian": 0, "step": 96, "data": bytes(1536)}
    with pytest.raises(RetinexError, match=words):
        decode(SimpleNamespace(**sound | change))


@pytest.mark.parametrize("order", ["rggb", "bggr", "gbrg", "grbg"])
@pytest.mark.parametrize("white", [255, 1023, 4095, 65535])
def test_a_mosaic_gives_its_colours(order, white):
    levels = {"b": white // 7, "g": white // 2, "r": white}
    mosaic = np.tile(np.reshape([levels[name] for name in order], (2, 2)), (10, 12))
    depth, bits = (np.uint8, 8) if white == 255 else (np.uint16, 16)
    pixels = decode(message_of(mosaic.astype(depth), f"bayer_{order}{bits}")) / np.iinfo(depth).max
    np.testing.assert_allclose(pixels, np.broadcast_to([1 / 7, 1 / 2, 1], (20, 24, 3)), atol=0.005)


def yuv_message(encoding, y, u, v, padding=0):
    """From full-size planes, laid out as Video4Linux documents it."""
    if encoding.startswith("nv"):
        every = 1 if encoding == "nv24" else 2
        pairs = np.dstack([v, u] if encoding == "nv21" else [u, v])[::every, ::every]
        planes = [(y, padding), (pairs.reshape(len(pairs), -1), 2 * padding // every)]
    else:
        parts = {"y0": y[:, ::2], "u": u[:, ::2], "y1": y[:, 1::2], "v": v[:, ::2]}
        order = ["u", "y0", "v", "y1"] if encoding in ("uyvy", "yuv422") else parts
        planes = [(np.dstack([parts[name] for name in order]).reshape(len(y), -1), padding)]
    data = b"".join(np.pad(rows, ((0, 0), (0, extra)), constant_values=255).tobytes() for rows, extra in planes)
    step = planes[0][0].shape[1] + padding
    return SimpleNamespace(height=len(y), width=y.shape[1], encoding=encoding, is_bigendian=0, step=step, data=data)


@pytest.mark.parametrize("encoding", ["yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21", "nv24"])
@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize("top", [14, 256])
def test_full_range_yuv_keeps_its_colours_and_shadows(encoding, padding, top):
    picture = noise(12, 16, 3, top=top).repeat(2, 0).repeat(2, 1)
    y, v, u = cv2.split(cv2.cvtColor(picture, cv2.COLOR_BGR2YCrCb))
    np.testing.assert_allclose(decode(yuv_message(encoding, y, u, v, padding), yuv_range="full"), picture, atol=2)
    if top == 14:
        np.testing.assert_allclose(decode(yuv_message(encoding, y, u, v, padding)), picture, atol=2)


def test_limited_range_yuv_agrees_with_opencv():
    pairs = noise(16, 32, 2, top=220) + 16
    expected = cv2.cvtColor(pairs, cv2.COLOR_YUV2BGR_YUY2)
    np.testing.assert_allclose(decode(message_of(pairs, "yuyv")), expected, atol=1)


def test_a_step_that_counts_the_colour_plane_is_understood():
    image = yuv_message("nv12", *noise(3, 16, 32, top=256))
    np.testing.assert_array_equal(decode(SimpleNamespace(**vars(image) | {"step": 48})), decode(image))


def test_full_range_is_remembered_through_frames_that_do_not_show_it():
    decoder, grey = Decoder(), np.full((16, 32), 128, np.uint8)
    levels = [decoder.decode(yuv_message("nv12", grey * 0 + y, grey, grey)).mean() for y in (16, 30, 5, 30)]
    assert levels == [0, 16, 5, 30]
    assert decoder.description == "32x16 nv12, full range"


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_a_sensors_depth_is_found_and_kept_when_the_scene_darkens(bits):
    decoder, lit, dark = Decoder(), noise(16, 32, top=2**bits), noise(16, 32, top=300)
    for frame in (lit, dark, dark * 0 + 256):
        np.testing.assert_allclose(
            decoder.decode(message_of(frame, "mono16")) / 65535, frame / (2**bits - 1), atol=1e-5
        )


@pytest.mark.parametrize("scale", [16, 64, 256, 257])
def test_dark_samples_that_the_driver_scaled_up_are_not_scaled_again(scale):
    frame = noise(16, 32, top=4).astype(np.uint16) * scale
    np.testing.assert_array_equal(decode(message_of(frame, "mono16")), frame)


@pytest.mark.parametrize(("glint", "level"), [(np.s_[5, 5], 40_000), (np.s_[:3, :3], 9000), (np.s_[:30], 65535)])
@pytest.mark.parametrize("stated", [0, 12])
def test_saturated_pixels_are_clipped_and_change_nothing_else(glint, level, stated):
    frame = noise(120, 160, top=4096)
    expected = decode(message_of(frame, "mono16"))
    frame[glint], expected[glint] = level, 65535
    np.testing.assert_array_equal(decode(message_of(frame, "mono16"), bit_depth=stated), expected)


def test_a_wrong_depth_is_soon_given_up_and_a_right_one_outlasts_a_dark_stretch():
    decoder = Decoder()

    def depths(*tops):
        for top in tops:
            decoder.decode(message_of(noise(16, 32, top=top), "mono16"))
            yield int(decoder.description.split()[2])

    assert list(depths(65536, *[4096] * 11))[-2:] == [16, 12]
    assert list(depths(65536, 4096)) == [16, 12]
    assert set(depths(*[300] * 100)) == {12}


@pytest.mark.parametrize("sigma", [2, 5, 10])
def test_noise_does_not_make_limited_range_full(sigma):
    decoder, grey = Decoder(), np.full((240, 320), 128, np.uint8)
    luma = np.random.default_rng(0).normal(16.5, sigma, grey.shape).clip(0, 255).astype(np.uint8)
    decoder.decode(yuv_message("yuyv", luma, grey, grey))
    assert decoder.description.endswith("limited range")


def test_one_glitch_does_not_make_the_range_full_for_good():
    decoder, grey = Decoder(), np.full((16, 32), 128, np.uint8)
    levels = [decoder.decode(yuv_message("nv12", grey * 0 + y, grey, grey)).mean() for y in (16, 3, *[16] * 11)]
    assert levels[-1] == 0


def test_alpha_says_nothing_of_the_depth():
    frame = np.dstack([noise(16, 32, 3, top=1024), np.full((16, 32), 65535, np.uint16)])
    assert decode(message_of(frame, "bgra16")).max() > 60_000


def test_stated_facts_win_over_the_label_and_the_pixels():
    frame = noise(16, 32, top=1000)
    np.testing.assert_array_equal(decode(message_of(frame, "16UC1"), input_encoding="mono16", bit_depth=16), frame)
    clipped = decode(message_of(frame, "mono16"), bit_depth=9)
    np.testing.assert_allclose(clipped / 65535, np.minimum(frame / 511, 1), atol=1e-5)
    pairs = noise(16, 32, 2, top=256)
    mislabelled = message_of(pairs, "rgb8")
    mislabelled.step = 3 * 32
    np.testing.assert_array_equal(decode(mislabelled, input_encoding="yuyv"), decode(message_of(pairs, "yuyv")))
