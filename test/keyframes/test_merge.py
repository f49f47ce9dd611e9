import numpy as np
import pytest

from retinex_ros.keyframes.merge import merge

from sequences import error, exposed, noisy, pan
from support import decode, message_of, noise


def merged_middle(frames):
    middle = len(frames) // 2
    return merge(frames[middle], frames[:middle] + frames[middle + 1 :])


@pytest.mark.parametrize("mono", [False, True])
def test_a_moving_burst_has_half_the_noise_of_one_frame(mono):
    clean = [frame[..., 1] if mono else frame for frame in pan(7)]
    frames = noisy(clean, sigma=3)
    assert error(merged_middle(frames), clean[3]) < 0.55 * error(frames[3], clean[3])


@pytest.mark.parametrize("contrast", [8, 150])
def test_something_that_moves_leaves_no_ghost(contrast):
    clean = [frame.copy() for frame in pan(7, speed=0)]
    for index, frame in enumerate(clean):
        frame[40:80, 20 * index + 10 : 20 * index + 22] += contrast
    remainder = merged_middle(noisy(clean)) / 257 - clean[3]
    assert np.abs(remainder[42:78].mean((0, 2))).max() < 1


def test_frames_of_another_view_are_left_out():
    frame, others = exposed(pan(1)[0], 0), [exposed(pan(1, seed=seed)[0], seed) for seed in (100, 200, 300, 400)]
    assert error(merge(frame, others), frame) < 0.7


def test_a_change_of_exposure_does_not_change_the_keyframes():
    clean = pan(5)
    frames = noisy([frame * gain for frame, gain in zip(clean, (1.1, 1.1, 1, 1.1, 2), strict=True)])
    assert merged_middle(frames).mean() / 257 == pytest.approx(clean[2].mean(), rel=0.005)


def test_a_deep_frame_keeps_every_bit():
    frame = noise(48, 64, 3, top=65536)
    np.testing.assert_array_equal(merge(frame, []), frame)


def test_a_dark_merge_is_read_as_16_bits_by_any_node():
    merged = merged_middle(noisy([frame / 4 for frame in pan(3)]))
    np.testing.assert_array_equal(decode(message_of(merged, "bgr16")), merged)


@pytest.mark.parametrize("shape", [(16, 16), (17, 33, 3), (16, 2001, 3), (1001, 19)])
@pytest.mark.parametrize("level", [0, 255])
def test_blank_frames_of_any_shape_stay_blank(shape, level):
    merged = merged_middle([np.full(shape, level, np.uint8)] * 3)
    assert merged.shape == shape
    assert error(merged, level) < 0.1
