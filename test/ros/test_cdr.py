import struct

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from retinex_ros import RetinexError
from retinex_ros.ros.cdr import read_compressed_image, read_image, write_image

from support import compressed_of, message_of, noise

NAMES = st.text(st.characters(min_codepoint=1, codec="utf-8"), max_size=9)
STAMPS = st.builds(Time, sec=st.integers(-(2**31), 2**31 - 1), nanosec=st.integers(0, 10**9 - 1))
HEADERS = st.builds(Header, stamp=STAMPS, frame_id=NAMES)


@given(header=HEADERS, encoding=NAMES.filter(bool), width=st.integers(1, 5))
def test_agrees_with_rclpy_both_ways(header, encoding, width):
    frame = noise(3, width, 3)
    image = message_of(frame, encoding)
    image.header = header
    assert deserialize_message(write_image(frame, header, encoding), Image) == image
    assert read_image(serialize_message(image)) == (header, 3, width, encoding, 0, 3 * width, frame.tobytes())


@given(header=HEADERS, label=NAMES)
def test_reads_a_compressed_image(header, label):
    image = compressed_of(noise(8, 8), label=label)
    image.header = header
    assert read_compressed_image(serialize_message(image)) == (header, label, image.data)


def test_reads_what_a_big_endian_computer_sent():
    image = read_image(bytes(4) + struct.pack(">iII4sIII6sBxII2s", 7, 8, 2, b"a", 1, 2, 6, b"mono8", 1, 2, 2, b"xy"))
    assert image == (Header(stamp=Time(sec=7, nanosec=8), frame_id="a"), 1, 2, "mono8", 1, 2, b"xy")


def test_a_message_cut_anywhere_is_refused():
    whole = write_image(np.zeros((2, 2), np.uint8), Header(frame_id="eye"))
    for length in range(len(whole)):
        with pytest.raises(RetinexError, match="cut short"):
            read_image(whole[:length])
