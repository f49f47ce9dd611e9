import cv2
import numpy as np
import pytest

from retinex_ros.keyframes.keyframe import Origin
from retinex_ros.keyframes.selection import Selector
from retinex_ros.keyframes.settings import SelectionSettings

from sequences import exposed, noisy, pan


def bursts(frames, seconds=None, selector=None, **settings):
    """Each frame's stamp is its number."""
    selector = selector or Selector(SelectionSettings(**{"min_interval": 0} | settings))
    times = seconds or [index / 30 for index in range(len(frames))]
    found = [selector.offer(frame, Origin(index, "", ""), times[index]) for index, frame in enumerate(frames)]
    return list(filter(None, [*found, selector.finish()]))


def chosen(*arguments, **options):
    return [burst.chosen.origin.stamp for burst in bursts(*arguments, **options)]


def test_a_parked_robot_makes_none_though_it_shakes_and_its_lamp_flickers(tunnel):
    view, rng = tunnel.view(1).dark, np.random.default_rng(0)
    frames = [np.roll(view, rng.integers(-8, 8, 2), (0, 1)) * rng.uniform(0.4, 1.5) for _ in range(20)]
    assert chosen(noisy(frames, sigma=3)) == []


@pytest.mark.parametrize("smear", [0.1, 1.5])
def test_a_covered_lens_makes_none(smear):
    frames = [cv2.GaussianBlur(exposed(np.full((120, 160, 3), 9), seed, sigma=8), (0, 0), smear) for seed in range(30)]
    assert chosen(frames) == []


def test_driving_forwards_makes_keyframes(tunnel):
    assert len(chosen([tunnel.view(index / 10).dark for index in range(30)])) >= 2


def test_the_sharpest_frame_is_chosen_with_its_own_neighbours():
    clean = pan(40)
    first = chosen(noisy(clean))[0]
    frames = noisy([frame if index == first else cv2.blur(frame, (4, 1)) for index, frame in enumerate(clean)])
    burst = bursts(frames, neighbours=2)[0]
    assert [shot.origin.stamp - first for shot in (*burst.before, burst.chosen, *burst.after)] == [-2, -1, 0, 1, 2]
    assert burst.merged().unmerged is frames[first]


def test_keyframes_come_no_oftener_than_the_interval():
    frames = noisy(pan(150))
    slow, fast = chosen(frames, min_interval=1), chosen(frames)
    assert 30 <= np.diff(slow).min() <= 40
    assert np.diff(fast).max() < 30


@pytest.mark.parametrize("seconds", [[index % 50 / 30 for index in range(150)], [7.0] * 150], ids=["looped", "stuck"])
def test_the_interval_holds_when_stamps_do_not_advance(seconds):
    found = chosen(noisy(pan(150)), seconds, min_interval=1)
    assert len(found) >= 3
    assert np.diff(found).min() >= 30


def test_a_burst_never_mixes_sizes_or_depths():
    frames = noisy(pan(60))
    frames = [(frame, frame[:100], frame * np.uint16(257))[index // 3 % 3] for index, frame in enumerate(frames)]
    found = bursts(frames)
    assert found
    for burst in found:
        assert burst.merged().original.shape == burst.chosen.frame.shape
        assert {shot.frame.dtype for shot in burst.before + burst.after} <= {burst.chosen.frame.dtype}


def test_a_slow_camera_gives_unmerged_keyframes():
    found = bursts(noisy(pan(5, speed=80)), [2.0 * index for index in range(5)])
    assert [burst.chosen.origin.stamp for burst in found] == [1, 2, 3, 4]
    assert all(burst.merged().unmerged is None for burst in found)


def test_a_recording_has_its_opening_view():
    assert len(chosen(noisy(pan(30, speed=0)), selector=Selector(SelectionSettings(), opening=True))) == 1
