from dataclasses import replace

import cv2
import numpy as np
import pytest

from retinex_ros.simulation.filming import seen_through, shoot
from retinex_ros.simulation.sensor import Sensor

LINEAR = Sensor(full_scale=1000, read_noise=3, layout="mono", gamma=1, deep=True)


def filmed(sensor, light, frames=6):
    return sensor.film(np.full((frames, 64, 64, 3), light, np.float32), np.random.default_rng(0))


@pytest.mark.parametrize("electrons", [20, 400])
def test_the_variance_is_shot_noise_and_read_noise(electrons):
    frames = filmed(LINEAR, electrons / 1000)[0] * 1000 / 255
    assert frames.mean() == pytest.approx(electrons, rel=0.02)
    assert frames.var() == pytest.approx(electrons + 3**2, rel=0.05)


def test_frozen_noise_is_shared_between_frames():
    frames = filmed(replace(LINEAR, frozen_share=0.5), 0.3)[0]
    assert np.corrcoef(frames[0].ravel(), frames[1].ravel())[0, 1] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("seed", range(24))
def test_the_target_is_what_any_cameras_frames_average_to(seed):
    sensor = Sensor.draw(np.random.default_rng(seed))
    frames, target = filmed(sensor, sensor.read_noise / sensor.full_scale)
    assert frames.mean() == pytest.approx(target.mean(), rel=0.1, abs=1)


@pytest.mark.parametrize("seed", range(12))
def test_the_motion_explains_a_shot_wherever_nothing_has_changed(tunnel, seed):
    photograph = cv2.GaussianBlur(tunnel.view(1).truth, (0, 0), 2)
    shot = shoot(np.random.default_rng(seed), photograph, 255 - photograph, frames=2, side=64, paint=False)
    difference = np.abs(seen_through(shot.reflectance[0], shot.motion[0], 64) - shot.reflectance[1]).max(2)
    assert (difference * (shot.changed[0] == 0))[12:-12, 12:-12].mean() < 0.004
