import numpy as np

from retinex_ros.simulation.tunnel import Tunnel


def test_the_seed_decides_the_picture(tunnel):
    np.testing.assert_array_equal(Tunnel().view(2).dark, tunnel.view(2).dark)
    assert np.abs(Tunnel(seed=1).view(2).truth - tunnel.view(2).truth.astype(float)).mean() > 10


def test_the_camera_moves_smoothly(tunnel):
    start, next_frame, later = (tunnel.view(seconds).truth.astype(float) for seconds in (2, 2 + 1 / 30, 4))
    assert 1 < np.abs(next_frame - start).mean() < 0.6 * np.abs(later - start).mean()


def test_the_lamp_lights_near_rock_and_leaves_the_far_passage_black(tunnel):
    dark, truth = tunnel.view(0)
    near, far = np.s_[420:, 100:400], np.s_[245:265, 320:345]
    assert dark[near].mean() > 40
    assert dark[far].mean() < 3
    assert min(truth[near].mean(), truth[far].mean()) > 90
    assert dark[far].std() > 0.4


def test_large_and_odd_sizes():
    assert [frame.shape for frame in Tunnel(width=1921, height=1081).view(0)] == [(1081, 1921, 3)] * 2
