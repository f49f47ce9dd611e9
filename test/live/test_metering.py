"""No surface is invented, and what hides the view is reported."""

import cv2
import numpy as np
import pytest

from retinex_ros import Enhancer, Settings

from sequences import behind_dust, exposed

SHAPE = (360, 480, 3)


def with_fisheye(frame):
    mask = cv2.circle(
        np.zeros(frame.shape[:2], np.uint8), (frame.shape[1] // 2, len(frame) // 2), frame.shape[1] // 2, 1, -1
    )
    return frame * mask[..., None]


def with_letterbox(frame):
    return np.pad(frame[48:-48], ((48, 48), (0, 0), (0, 0)))


def with_caption(frame):
    return cv2.putText(frame.copy(), "08:15:00 FRONT", (10, 24), 0, 0.7, (255, 255, 255), 2)


OVERLAYS = [with_fisheye, with_letterbox, with_caption]


@pytest.mark.parametrize("overlay", [np.asarray, *OVERLAYS])
@pytest.mark.parametrize(("black", "grain"), [(4, 0), (16, 0), (6, 1.5)])
def test_a_covered_lens_stays_dark_in_a_stream(overlay, black, grain):
    enhancer, rng = Enhancer(), np.random.default_rng(0)
    for index in range(8):
        noise = rng.normal(0, 1.2, SHAPE)
        noise = 4 * cv2.GaussianBlur(noise, (0, 0), grain) if grain else noise
        result = enhancer.process(overlay(cv2.convertScaleAbs(black + noise)), index / 30)
        assert result.too_dark
        assert result.picture[100:-100, 100:-100].mean() < 25


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_a_border_or_a_caption_does_not_steer_the_exposure(enhance, tunnel, overlay):
    dark, middle = tunnel.view(1).truth // 10, np.s_[120:-120, 160:-160]
    assert enhance(overlay(dark))[middle].mean() == pytest.approx(enhance(dark)[middle].mean(), rel=0.1)


@pytest.mark.parametrize("black", [5, 16])
@pytest.mark.parametrize("stated", [False, True])
def test_where_the_camera_saw_nothing_stays_black(enhance, tunnel, black, stated):
    clean = tunnel.view(1).truth / 8
    clean[140:340, 220:420] = 0
    picture = Enhancer(Settings(black_level=black if stated else -1)).enhance(exposed(clean + black, 0, sigma=1))
    assert picture[170:310, 250:390].mean() < black + 3
    assert picture[:100].mean() == pytest.approx(enhance(exposed(clean, 0, sigma=1))[:100].mean(), rel=0.1)


@pytest.mark.parametrize("max_gain", [1, 2, 5])
def test_max_gain_holds_in_every_part(tunnel, max_gain):
    dark, truth = tunnel.view(1)
    frame = np.hstack([truth[:, :300], dark[:, 300:]])
    picture = Enhancer(Settings(max_gain=max_gain)).enhance(frame)
    before, after = (cv2.blur(np.float32(each.mean(2)), (16, 16)) for each in (frame, picture))
    assert (after <= 1.1 * max_gain * before + 2).all()


def test_dust_is_taken_off_and_reported(tunnel):
    clear = tunnel.view(1).truth
    plain, dehazed = (Enhancer(Settings(dehaze=strength)).process(behind_dust(clear)) for strength in (0, 1))
    assert dehazed.picture.std() > 1.6 * plain.picture.std()
    assert plain.visibility == dehazed.visibility < 0.5
    assert Enhancer().process(clear).visibility > 0.75


def test_a_lamp_in_the_face_is_reported_and_a_far_one_is_not(tunnel):
    far, near = (cv2.circle(tunnel.view(1).dark, (320, 200), radius, (255, 255, 255), -1) for radius in (10, 70))
    assert [Enhancer().process(frame).blinded for frame in (far, near)] == [False, True]
