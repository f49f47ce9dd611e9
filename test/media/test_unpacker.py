from contextlib import suppress

import cv2
import pytest

from retinex_ros import RetinexError
from retinex_ros.media.unpacker import Unpacker

from recordings import video_messages
from support import decode

every_codec = pytest.mark.parametrize("codec", ["h264", "h265"])


def shown(messages, frames):
    """The indices of the pictures that come out, each of which must be its own frame's."""
    unpacker, pictures = Unpacker(), []
    for message in messages:
        with suppress(RetinexError):
            pictures += unpacker.feed(message, int(message.header.frame_id))
    pictures += unpacker.finish()
    for index, picture in pictures:
        assert picture.header.frame_id == str(index)
        assert cv2.PSNR(decode(picture), frames[index]) > 35
    return [index for index, _ in pictures]


@every_codec
@pytest.mark.parametrize("reordered", [False, True])
def test_every_picture_comes_in_order_under_its_own_header(codec, reordered):
    assert shown(*video_messages(codec, reordered=reordered)) == list(range(30))


@every_codec
@pytest.mark.parametrize("reordered", [False, True])
@pytest.mark.parametrize("group", [10, 17])
def test_no_loss_garbles_a_picture_and_a_keyframe_ends_it(codec, reordered, group):
    messages, frames = video_messages(codec, 60, group=group, reordered=reordered)
    for start in range(22):
        # The larger two can leave the pictures' numbers in order. Only a known frame period shows those.
        for length in (1, 2) if start <= 1 + 2 * reordered else (1, 2, 10, 16):
            assert shown(messages[:start] + messages[start + length :], frames)[-8:] == list(range(52, 60))


def test_a_loss_is_named_and_a_short_pause_is_none():
    messages, frames = video_messages("h264")
    unpacker = Unpacker()
    unpacker.feed(messages[0], None)
    with pytest.raises(RetinexError, match=r"H\.264 packet is lost"):
        unpacker.feed(messages[2], None)
    for message in messages[15:]:
        message.header.stamp.nanosec += 10**8
    assert shown(messages[:20], frames) == list(range(20))


def test_a_packet_that_was_cut_shows_nothing_wrong():
    messages, frames = video_messages("h264", 20)
    messages[4].data = messages[4].data[: len(messages[4].data) // 2]
    assert shown(messages, frames) == [*range(4), *range(10, 20)]


def test_parameter_sets_may_come_in_a_message_of_their_own():
    (messages, frames), parameters = video_messages("h264", 5), video_messages("h264", 5)[0][0]
    split = bytes(parameters.data).index(b"\0\0\1\x65")
    parameters.data, messages[0].data = parameters.data[:split], parameters.data[split:]
    assert shown([parameters, *messages], frames) == list(range(5))
