import cv2
import numpy as np
import pytest

from retinex_ros import Enhancer, RetinexError, Settings

from support import noise


def grey(frame):
    return cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY).astype(np.float32)


def test_the_tunnel_comes_closer_to_its_evenly_lit_truth(enhance, tunnel):
    dark, truth = tunnel.view(1)
    assert cv2.PSNR(enhance(dark), truth) > cv2.PSNR(dark, truth) + 6


def test_noise_is_removed_and_not_only_amplified(enhance):
    ramp = np.broadcast_to(np.linspace(8, 16, 320)[:, None], (240, 320, 3))
    dark = cv2.convertScaleAbs(np.random.default_rng(0).normal(ramp, 1.5))
    picture = enhance(dark)
    gain = picture.mean() / dark.mean()
    assert gain > 4
    assert grey(picture)[20:-20].std(0).mean() < 0.5 * gain * grey(dark).std(0).mean()


def test_a_lit_frame_is_left_alone(enhance, tunnel):
    truth = tunnel.view(1).truth
    assert cv2.PSNR(enhance(truth), truth) > 28


def test_lit_rock_beside_a_black_passage_is_not_whited_out(enhance, tunnel):
    dark, truth = tunnel.view(1)
    frame = np.hstack([truth[:, :300], dark[:, 300:]])
    picture = enhance(frame)
    assert np.mean((picture.max(2) >= 254) & (frame.max(2) < 245)) < 0.003
    assert picture[:, 340:].mean() > 2.5 * frame[:, 340:].mean()


def test_a_covered_lens_stays_dark(enhance):
    assert enhance(np.random.default_rng(1).poisson(1.0, (240, 320, 3)).astype(np.uint8)).mean() < 40
    assert enhance(np.zeros((240, 320, 3), np.uint8)).mean() < 10


@pytest.mark.parametrize(("level", "spread"), [(4, 2), (8, 3), (10, 1.5)])
@pytest.mark.parametrize("quality", [100, 80])
def test_noise_caps_the_gain_and_is_not_trusted(level, spread, quality):
    covered = np.random.default_rng(0).normal(level, spread, (240, 320, 3)).clip(0).round().astype(np.uint8)
    result = Enhancer().process(cv2.imdecode(cv2.imencode(".jpg", covered, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], 1))
    assert result.too_dark
    assert result.picture.mean() < (40 if quality == 100 else 100)


def test_a_dark_scene_is_trusted_and_a_black_frame_is_not(tunnel):
    enhancer = Enhancer()
    assert not enhancer.process(tunnel.view(1).dark // 4).too_dark
    assert enhancer.process(np.zeros((32, 32), np.uint16)).too_dark


@pytest.mark.parametrize("shape", [(16, 16, 3), (17, 31, 3), (16, 4001, 3), (483, 641, 3), (33, 47), (32, 48, 1)])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_no_pixel_moves_at_any_size(shape, dtype):
    frame = noise(*shape, top=256)
    untouched = Enhancer(Settings(strength=0)).enhance(frame.astype(dtype) * (np.iinfo(dtype).max // 255))
    assert untouched.dtype == np.uint8
    assert untouched.flags.c_contiguous
    np.testing.assert_array_equal(untouched, frame)


def test_the_enhanced_picture_is_not_shifted(enhance, tunnel):
    dark = tunnel.view(1).dark[:401, :533]
    before, after = (cv2.Laplacian(cv2.blur(grey(frame), (3, 3)), -1) for frame in (dark, enhance(dark)))
    likeness = cv2.matchTemplate(after, before[3:-3, 3:-3], cv2.TM_CCORR)
    assert cv2.minMaxLoc(likeness)[3] == (3, 3)


def test_8k_works(tunnel):
    dark = cv2.resize(tunnel.view(1).dark, (7680, 4320))
    picture = Enhancer().enhance(dark)
    assert picture.shape == dark.shape
    assert picture.mean() > 2 * dark.mean()


def test_deep_pixels_are_enhanced_before_they_are_cut_to_8_bits(enhance, tunnel):
    deep = tunnel.view(1).truth.astype(np.uint16) * 10
    reference = enhance(deep)
    assert len(np.unique(reference)) > 100
    np.testing.assert_array_equal(enhance((deep >> 8) * 257), enhance((deep >> 8).astype(np.uint8)))
    assert cv2.PSNR(reference, enhance((deep >> 8) * 257)) < 40


def test_the_input_and_earlier_results_are_left_alone(enhance):
    frame = noise(64, 128, 3)[:, ::2, ::-1]
    frame.flags.writeable = False
    first = enhance(frame)
    kept = first.copy()
    enhance(noise(64, 64, 3, seed=1))
    np.testing.assert_array_equal(first, kept)
    np.testing.assert_array_equal(first, enhance(frame.copy()))


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (np.broadcast_to(np.uint8(0), (4321, 7680, 3)), "8192x4320"),
        (np.broadcast_to(np.uint8(0), (100_000, 100_000, 3)), "8192x4320"),
        (np.zeros((15, 64, 3), np.uint8), "16x16"),
        (np.zeros((32, 32, 3), np.float32), "float32"),
        (np.zeros((32, 32, 4), np.uint8), "BGR"),
        (np.zeros(32, np.uint8), "BGR"),
        (None, "NoneType"),
    ],
)
def test_a_bad_frame_is_refused_with_the_cause(enhance, frame, words):
    with pytest.raises(RetinexError, match=words):
        enhance(frame)


@pytest.mark.parametrize("change", [{"strength": 0.5}, {"brightness": 0.6}, {"max_gain": 2}])
def test_controls_hold_the_picture_back(enhance, tunnel, change):
    dark = tunnel.view(1).dark
    assert 1.3 * dark.mean() < Enhancer(Settings(**change)).enhance(dark).mean() < 0.85 * enhance(dark).mean()


@pytest.mark.parametrize("channel", [0, 1, 2], ids=["blue", "green", "red"])
def test_thin_coloured_lettering_is_not_taken_for_noise(enhance, tunnel, channel):
    """Colour has half the picture's resolution, so its thinnest strokes are two pixels wide."""
    colour = [40 * (each == channel) for each in range(3)]
    sign = cv2.putText(tunnel.view(1).truth // 10, "EXIT", (100, 120), 0, 0.9, colour, 2)
    picture, strokes = enhance(sign).astype(float), sign[..., channel] == 40
    purity = picture[..., channel] - np.delete(picture, channel, 2).max(2)
    beside = cv2.dilate(np.uint8(strokes), np.ones((5, 5))).astype(bool) & ~strokes
    assert purity[strokes].mean() - purity[beside].mean() > 20


def test_dimming_keeps_dark_detail(enhance, tunnel):
    dark = tunnel.view(1).dark
    assert np.abs(Enhancer(Settings(brightness=0.25)).enhance(dark) - enhance(dark) / 4.0).mean() < 0.6


def test_shadow_lift_opens_a_dark_patch_in_a_lit_scene(tunnel):
    frame = tunnel.view(1).truth
    frame[40:140, 40:140] //= 6
    plain, lifted = (Enhancer(Settings(shadow_lift=lift)).enhance(frame)[60:120, 60:120].mean() for lift in (0, 2))
    assert lifted > 1.1 * plain


class TestStream:
    @pytest.fixture
    def views(self, tunnel):
        truth = tunnel.view(1).truth
        dark, glance = truth // 10, truth // 10
        glance[:, 500:] = truth[:, 500:]
        return dark, glance, truth

    def test_a_lamp_at_one_side_does_not_make_the_other_pump(self, views):
        dark, glance, _ = views
        stream = Enhancer()
        before, after = (stream.enhance(frame, stamp=i / 30)[:, :160].mean() for i, frame in enumerate((dark, glance)))
        assert abs(after - before) < 1
        assert abs(after - before) < 0.2 * abs(stream.enhance(glance)[:, :160].mean() - before)

    def test_lights_coming_on_are_followed_at_once(self, enhance, views):
        dark, _, lit = views
        stream = Enhancer()
        stream.enhance(dark, stamp=0)
        np.testing.assert_array_equal(stream.enhance(lit, stamp=0.03), enhance(lit))

    @pytest.mark.parametrize("stamp", [5.0, 10.0, 11.5, 1000.0, float("nan")])
    def test_a_jump_or_a_stop_in_time_starts_afresh(self, enhance, views, stamp):
        dark, glance, _ = views
        stream = Enhancer()
        stream.enhance(dark, stamp=10.0)
        np.testing.assert_array_equal(stream.enhance(glance, stamp=stamp), enhance(glance))

    def test_a_lens_that_is_uncovered_shows_the_scene_at_once(self, enhance, views):
        stream = Enhancer()
        stream.enhance(np.random.default_rng(0).poisson(2.0, views[0].shape).astype(np.uint8), stamp=0)
        assert cv2.PSNR(stream.enhance(views[0], stamp=0.03), enhance(views[0])) > 30

    def test_a_scene_barely_above_the_noise_does_not_flicker(self, views):
        stream, rng = Enhancer(), np.random.default_rng(0)
        frames = (rng.normal(views[2] / 30, 3).clip(0).round().astype(np.uint8) for _ in range(12))
        levels = [stream.enhance(frame, stamp=i / 30).mean() for i, frame in enumerate(frames)]
        # The first frame, with no memory behind it, is denoised another way.
        assert levels[0] == pytest.approx(levels[1], rel=0.1)
        # The level may glide as the average clears and shows the noise's floor, but it must not jump about.
        assert np.abs(np.diff(levels[1:])).max() < 2
        assert np.abs(np.diff(levels[1:], 2)).max() < 1

    def test_a_still_does_not_disturb_the_stream(self, views):
        dark, glance, lit = views
        plain, interrupted = Enhancer(), Enhancer()
        for stream in (plain, interrupted):
            stream.enhance(dark, stamp=0)
        interrupted.enhance(lit)
        np.testing.assert_array_equal(interrupted.enhance(glance, stamp=0.03), plain.enhance(glance, stamp=0.03))
