import struct
import zlib
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from retinex_ros import RetinexError
from retinex_ros.media.encodings import LAYOUTS

from support import compressed_of, decode, message_of, noise

PICTURE = cv2.resize(noise(6, 8, 3, top=256), (64, 48))
JPEG, PNG = (bytes(compressed_of(PICTURE, suffix).data) for suffix in (".jpg", ".png"))


def payload(data, label="jpeg"):
    return SimpleNamespace(format=label, data=data)


@pytest.mark.parametrize(
    "label", ["", "jpeg", "png", "mjpeg", "rgb8; jpeg compressed bgr8", "yuv422_yuy2; jpeg compressed mono8", "mono8"]
)
@pytest.mark.parametrize("suffix", [".jpg", ".png"])
@pytest.mark.parametrize("picture", [PICTURE, PICTURE[..., 0]], ids=["colour", "grey"])
def test_the_payload_is_believed_over_its_label(label, suffix, picture):
    assert cv2.PSNR(decode(compressed_of(picture, suffix, label)), picture) > 30


def test_a_png_keeps_its_depth_and_its_mosaic_and_a_jpeg_is_grey():
    mosaic, label = noise(32, 32, top=65536), "bayer_grbg16; png compressed "
    np.testing.assert_array_equal(decode(compressed_of(mosaic, ".png")), mosaic)
    np.testing.assert_array_equal(
        decode(compressed_of(mosaic, ".png", label)), decode(message_of(mosaic, "bayer_grbg16"))
    )
    assert decode(compressed_of(PICTURE[..., 0], ".jpg", "bayer_grbg8; jpeg compressed mono8")).ndim == 2


def test_a_mosaic_in_a_jpeg_gives_its_colours():
    mosaic = np.tile(np.uint8([[120, 80], [80, 40]]), (16, 16))
    for label, encoding in (("bayer_rggb8; jpeg compressed ", "auto"), ("mono8; jpeg compressed mono8", "bayer_rggb8")):
        picture = decode(compressed_of(mosaic, ".jpg", label), input_encoding=encoding)
        np.testing.assert_allclose(picture.mean((0, 1)), [40, 80, 120], atol=2)


@pytest.mark.parametrize("encoding", ["mono8", "mono16", "bgr8", "rgb8", "rgba8", "rgb16", "bayer_gbrg8"])
def test_a_tiff_has_the_cameras_own_layout(encoding):
    layout = LAYOUTS[encoding]
    pixels = noise(32, 32, layout.channels, top=256**layout.sample_bytes)
    message = compressed_of(pixels, ".tiff", f"{encoding}; tiff compressed ")
    np.testing.assert_array_equal(decode(message), decode(message_of(pixels, encoding)))


ODDITIES = {
    "zeros after the end": JPEG + bytes(999),
    "a little filler": JPEG[:-2] + bytes(20) + JPEG[-2:],
    "long filler": JPEG[:-2] + b"U" * 3000 + JPEG[-2:],
    "filler of noise": JPEG[:-2] + noise(650, top=255).tobytes() + JPEG[-2:],
    "filler in the header": JPEG[:20] + bytes(100) + JPEG[20:],
    "no end marker": JPEG[:-2],
}


@pytest.mark.parametrize("data", ODDITIES.values(), ids=ODDITIES)
def test_a_webcams_filler_is_accepted_quietly(data, capfd):
    np.testing.assert_array_equal(decode(payload(data)), decode(payload(JPEG)))
    assert capfd.readouterr().err == ""


def huge_png():
    header = b"IHDR" + struct.pack(">II", 30_000, 30_000) + PNG[24:29]
    return PNG[:12] + header + struct.pack(">I", zlib.crc32(header)) + PNG[33:]


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (payload(b""), "is not JPEG, PNG"),
        (payload(b"qoif....", "bgr8; qoi compressed"), "qoi compressed"),
        (payload(JPEG[:-300]), "JPEG frame is broken"),
        (payload(JPEG[:-600] + JPEG[-200:]), "JPEG frame is broken"),
        (payload(JPEG[:-600] + bytes(5000) + JPEG[-2:]), "JPEG frame is broken"),
        (payload(JPEG[:-600] + JPEG[-1000:]), "JPEG frame is broken"),
        (payload(JPEG[:20] + bytes(9) + JPEG[20:-600] + JPEG[-200:]), "JPEG frame is broken"),
        (payload(PNG[:-300]), "PNG frame is broken"),
        (payload(PNG[:200] + b"rot" + PNG[203:]), "checksum"),
        (payload(huge_png()), "above the limit"),
        (payload(bytes(12) + PNG, "32FC1; compressedDepth png"), "depth image"),
        (payload(PNG, "16UC1; png compressed "), "depth image"),
    ],
)
def test_a_broken_payload_is_refused_and_nothing_is_printed(message, words, capfd):
    with pytest.raises(RetinexError, match=words):
        decode(message)
    assert capfd.readouterr().err == ""


@given(
    data=st.sampled_from([JPEG, PNG]), at=st.integers(0, 900), removed=st.integers(0, 9), added=st.binary(max_size=4)
)
@settings(max_examples=1000, suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_any_damage_gives_a_picture_or_our_error(capfd, data, at, removed, added):
    try:
        picture = decode(payload(data[:at] + added + data[at + removed :]))
    except RetinexError:
        assert capfd.readouterr().err == ""
    else:
        assert data == JPEG or np.array_equal(picture, PICTURE)
