from types import SimpleNamespace

import numpy as np
import pytest
from cv_bridge import CvBridge
from hypothesis import given
from hypothesis import strategies as st

from retinex_ros import RetinexError
from retinex_ros.media.encodings import LAYOUTS, decode

from support import message_of, noise


@pytest.mark.parametrize("encoding", ["mono8", "bgr8", "rgb8", "bgra8", "rgba8"])
def test_agrees_with_cv_bridge(encoding):
    image = message_of(noise(6, 10, LAYOUTS[encoding].channels, top=256), encoding)
    expected = CvBridge().imgmsg_to_cv2(image, "mono8" if encoding == "mono8" else "bgr8")
    np.testing.assert_array_equal(decode(image), expected)


@given(
    order=st.sampled_from(["mono", "bgr", "rgb", "bgra", "rgba"]),
    bits=st.sampled_from([8, 16]),
    size=st.tuples(st.integers(1, 9), st.integers(1, 9)),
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
    numbers=st.tuples(st.integers(0, 3), st.integers(0, 3), st.integers(0, 12)),
    surplus=st.integers(-1, 1),
)
def test_any_message_is_decoded_at_its_stated_size_or_refused(encoding, numbers, surplus):
    height, width, step = numbers
    data = bytes(max(height * step + surplus, 0))
    image = SimpleNamespace(height=height, width=width, encoding=encoding, is_bigendian=0, step=step, data=data)
    layout = LAYOUTS.get(encoding)
    if layout and height and width and not surplus and step >= width * layout.channels * layout.sample_bytes:
        assert decode(image).shape[:2] == (height, width)
    else:
        with pytest.raises(RetinexError):
            decode(image)
