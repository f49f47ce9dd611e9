import cv2
import numpy as np
import pytest

from retinex_ros import Refiner, RefineSettings, RetinexError
from retinex_ros.refine.detail import restore_detail
from retinex_ros.refine.fit import fit
from retinex_ros.refine.tone_mapping import at_exposure, exposure_of, tone_map

from support import noise


@pytest.fixture(scope="module")
def refiner():
    return Refiner(RefineSettings(threads=1))


@pytest.mark.parametrize(
    "frame",
    [
        noise(16, 16),
        noise(33, 47, 1),
        noise(17, 900, 3, top=4000),
        np.zeros((20, 20, 3), np.uint8),
        np.full((20, 20), 65535, np.uint16),
    ],
    ids=["mono", "one channel", "deep strip", "black", "white"],
)
def test_any_frame_gives_a_picture_of_its_shape_and_of_the_live_exposure(refiner, enhance, frame):
    picture = refiner.refine(frame)
    assert (picture.shape, picture.dtype) == (frame.shape, np.uint8)
    assert picture.mean() == pytest.approx(enhance(frame).mean(), rel=0.1, abs=1)


def test_a_bad_frame_is_refused(refiner):
    with pytest.raises(RetinexError, match="uint8 or uint16"):
        refiner.refine(np.zeros((32, 32)))


def test_shadows_are_lifted_and_the_exposure_is_not(refiner, enhance, tunnel):
    frame = tunnel.view(2).dark
    live, refined, shadows = enhance(frame), refiner.refine(frame), frame.max(2) < 10
    assert refined[shadows].mean() > 1.05 * live[shadows].mean()
    assert refined.mean() < 1.02 * live.mean()


def test_a_result_does_not_depend_on_the_keyframes_before(refiner, tunnel):
    first = refiner.refine(tunnel.view(2).dark[:200, :200])
    refiner.refine(noise(64, 64, 3))
    np.testing.assert_array_equal(refiner.refine(tunnel.view(2).dark[:200, :200]), first)


def test_the_fit_stops_once_it_has_converged(tunnel):
    assert len(Refiner(RefineSettings(steps=500, threads=1)).process(tunnel.view(2).dark).fit.losses) < 100


def test_the_mouth_of_a_passage_gets_no_halo():
    picture = np.where(np.arange(640) < 323, 0.3, 0.6).astype(np.float32)[:, None] * np.ones((448, 1, 3), np.float32)
    small = cv2.resize(picture, (64, 64), interpolation=cv2.INTER_AREA)
    light = fit(small, RefineSettings(), lambda: None).illumination
    row = 255 * tone_map(picture, light, small[..., 0], 0.5)[200, :, 0]
    assert row[250] > 1.1 * 255 * 0.3
    # A halo would be a dark rim inside the passage and a bright one on the rock.
    assert row[250:321].min() > 0.9 * row[250]
    assert row[325:390].max() < row[390] + 4


@pytest.mark.parametrize("ratio", [0.8, 1.25])
def test_matching_the_exposure_neither_clips_lit_rock_nor_greys_a_lamp(ratio):
    picture = np.full((40, 40, 3), 0.2, np.float32)
    picture[0], picture[1] = 0.9, 1.0
    matched = at_exposure(picture, ratio * exposure_of(picture))
    assert matched[2:] == pytest.approx(ratio * 0.2, rel=0.02)
    assert matched[0].max() < 0.96
    assert matched[1] == pytest.approx(1.0)


def test_a_clean_deep_frame_gets_back_detail_and_a_flat_noisy_one_does_not():
    rng, truth = np.random.default_rng(0), np.full((120, 160, 3), 0.5, np.float32)
    truth[40:80, 20:60:2] = 0.6
    smoothed = cv2.GaussianBlur(truth, (0, 0), 1.5)
    error = restore_detail(smoothed, (truth / 10 + rng.normal(0, 0.001, truth.shape)).astype(np.float32)) - truth
    assert error[45:75, 25:55].std() < 0.3 * (smoothed - truth)[45:75, 25:55].std()
    assert error[:, 80:].std() < 0.002
