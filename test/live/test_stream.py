"""What memory gains, and that it never shows the past as the present."""

import tracemalloc

import cv2
import numpy as np
import pytest

from retinex_ros import Enhancer, Settings

from sequences import exposed, noisy, pan, scene

SIGMA = 6


def played(frames, *, rate=30, **settings):
    enhancer = Enhancer(Settings(**settings))
    return [enhancer.enhance(frame, index / rate) for index, frame in enumerate(frames)]


def likeness(picture, truth):
    """The correlation of their detail, whatever the tone."""
    planes = (cv2.cvtColor(np.float32(each), cv2.COLOR_BGR2GRAY) for each in (picture, truth))
    ours, theirs = ((plane - cv2.GaussianBlur(plane, (0, 0), 3)).ravel() for plane in planes)
    return np.corrcoef(ours, theirs)[0, 1]


@pytest.fixture(scope="module")
def wall():
    return 15 + 0.2 * scene(size=(320, 240))


@pytest.mark.parametrize(("rate", "speed"), [(60, 1), (30, 3), (5, 14)])
def test_a_moving_stream_shows_more_than_its_last_frame_alone(enhance, rate, speed):
    wide = 0.25 * scene(size=(320 + 12 * speed, 240))
    truths = [wide[:, speed * index : speed * index + 320] for index in range(12)]
    frames = noisy(truths, sigma=SIGMA)
    assert likeness(played(frames, rate=rate)[-1], truths[-1]) > likeness(enhance(frames[-1]), truths[-1]) + 0.1


def test_dropped_frames_and_a_step_of_exposure_keep_the_memory(enhance):
    truths = [0.5 * truth * (1.4 if index > 12 else 1) for index, truth in enumerate(pan(15))]
    kept = [0, 1, 2, 5, 6, 7, 8, 11, 12, 14]
    frames, enhancer = noisy(truths, sigma=SIGMA), Enhancer()
    pictures = [enhancer.enhance(frames[index], index / 30) for index in kept]
    assert likeness(pictures[-1], truths[-1]) > likeness(enhance(frames[-1]), truths[-1]) + 0.05


def test_a_repeated_frame_adds_nothing_and_loses_nothing(wall):
    frames = noisy([wall] * 8, sigma=SIGMA)
    pictures = played(frames + frames[-1:] * 30, adaptation_time=0)
    assert cv2.absdiff(pictures[-1], pictures[7]).max() <= 2


@pytest.mark.parametrize(
    ("place", "factor"),
    [(np.s_[100:150, 101:117], 0.6), (np.s_[100:112, 150:155], 0.4), (np.s_[40:200, 161:162], 2.0)],
    ids=["person", "distant person", "wire"],
)
@pytest.mark.parametrize("change", ["appears", "leaves"])
def test_a_change_shows_in_its_own_frame(wall, place, factor, change):
    marked = wall.copy()
    marked[place] *= factor
    before, after = (wall, marked) if change == "appears" else (marked, wall)
    stays, changes, always = (
        played(noisy([first] * 12 + [last], sigma=3))[-1][place].mean()
        for first, last in ((before, before), (before, after), (after, after))
    )
    assert (changes - stays) / (always - stays) > 0.8


@pytest.mark.parametrize("kind", ["black", "another view", "another size", "another depth", "mono"])
def test_after_a_cut_the_picture_is_that_frames_alone(enhance, wall, kind):
    frame = {
        "black": exposed(0 * wall, 99),
        "another view": exposed(15 + 0.2 * scene(7, (320, 240)), 99),
        "another size": exposed(wall[:200], 99),
        "another depth": exposed(wall, 99).astype(np.uint16) * 257,
        "mono": exposed(wall[..., 0], 99),
    }[kind]
    np.testing.assert_array_equal(played([*noisy([wall] * 6), frame])[-1], enhance(frame))


def test_the_memory_can_be_turned_off_and_on_in_a_stream(enhance, wall):
    frames, enhancer = noisy([wall] * 12, sigma=SIGMA), Enhancer()
    agreement = []
    for index, frame in enumerate(frames):
        enhancer.settings = Settings(temporal=index != 5, adaptation_time=0)
        agreement.append(cv2.PSNR(enhancer.enhance(frame, index / 30), enhance(frame)))
    assert agreement[5] > 50
    assert max(agreement[4], agreement[-1]) < 42


def test_a_new_black_level_reaches_a_repeated_frame(wall):
    frame, enhancer = exposed(wall, 0), Enhancer()
    before = enhancer.enhance(frame, 0)
    enhancer.settings = Settings(black_level=60)
    assert enhancer.enhance(frame, 1 / 30).mean() < before.mean() / 2


def test_a_parked_picture_does_not_drift_and_memory_stays_flat(wall):
    clean, enhancer, pictures, memory = wall[:64, :96], Enhancer(Settings(threads=1)), [], []
    tracemalloc.start()
    for index in range(900):
        picture = enhancer.enhance(exposed(clean, index, sigma=3), index / 30)
        if index in (299, 899):
            pictures.append(np.float32(picture.mean(2)))
            memory.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert memory[1] - memory[0] < 200_000
    assert pictures[1].mean() == pytest.approx(pictures[0].mean(), rel=0.02)
    assert np.abs(cv2.phaseCorrelate(*pictures)[0]).max() < 0.2


def test_a_lamps_ripple_is_evened_out(wall):
    frames = noisy([wall * (1 + 0.08 * (-1) ** index) for index in range(20)])
    levels = np.array([picture.mean() for picture in played(frames)[10:]])
    assert np.abs(np.diff(levels)).max() < 0.02 * levels.mean()


def test_the_caller_may_reuse_its_buffer(wall):
    frames, buffer, enhancer = noisy([wall] * 4), np.empty(wall.shape, np.uint8), Enhancer()
    for index, frame in enumerate(frames):
        buffer[:] = frame
        picture = enhancer.enhance(buffer, index / 30)
    np.testing.assert_array_equal(picture, played(frames)[-1])


@pytest.mark.parametrize("shape", [(16, 16, 3), (17, 2001), (2001, 17, 3), (33, 47, 1)])
@pytest.mark.parametrize("top", [1, 256])
def test_a_stream_of_any_shape_runs(shape, top):
    rng = np.random.default_rng(0)
    frames = [rng.integers(0, top, shape, np.uint8) for _ in range(3)]
    assert [picture.shape for picture in played([*frames, frames[0] + 1])] == [shape] * 4
