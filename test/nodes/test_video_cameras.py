import cv2
import pytest
from sensor_msgs.msg import CompressedImage

from recordings import video_messages
from support import decode, play


@pytest.mark.parametrize(("codec", "topic"), [("h264", "camera/image_compressed"), ("h265", "camera/image/compressed")])
def test_video_is_followed_unwatched_and_in_bursts_and_a_loss_shows_nothing_wrong(rig, codec, topic):
    sent, frames = video_messages(codec, 40, group=30)
    camera = rig.camera(topic, CompressedImage)
    node = rig.start("enhance_node", input=topic, bypass=True)
    play(rig, camera, sent[:8])
    received = rig.listen("enhanced/image")
    play(rig, camera, [], watching="enhanced/image")
    for message in sent[8:16]:
        camera.publish(message)
    # No keyframe has come since the first packet.
    rig.wait_until(lambda: received and received[-1].header == sent[15].header)
    play(rig, camera, sent[17:])
    rig.wait_until(lambda: received[-1].header == sent[-1].header)
    indices = [int(image.header.frame_id) for image in received]
    assert not set(indices) & set(range(16, 30))
    assert all(cv2.PSNR(decode(image), frames[index]) > 35 for index, image in zip(indices, received, strict=True))
    assert "no picture until a keyframe" in node.log
