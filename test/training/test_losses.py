import pytest
import torch

from retinex_ros.training import losses

FLAT = torch.full((1, 3, 24, 24), 0.5)
RAMP = (0.01 * torch.arange(24.0)).expand(1, 1, 24, 24)
EDGE = (torch.arange(24) >= 12).float().expand(1, 1, 24, 24)
CHECKS = 0.2 * ((torch.arange(24)[:, None] + torch.arange(24)) % 2 - 0.5)


def test_reconstruction_and_consistency_are_mean_absolute_errors():
    assert losses.reconstruction(FLAT, FLAT, FLAT) == pytest.approx(0.25)
    assert losses.reflectance_consistency(FLAT, FLAT + CHECKS) == pytest.approx(0.1)


def test_illumination_may_change_where_the_image_does():
    assert losses.illumination_smoothness(EDGE, EDGE) == pytest.approx(1 / 23)
    assert losses.illumination_smoothness(EDGE, FLAT) == pytest.approx(100 / 23)


def test_decomposition_weighs_its_terms():
    dark, lit = (RAMP, FLAT, 0 * FLAT), (FLAT, 2 * FLAT, FLAT)
    total = losses.decomposition(dark, lit, consistency_weight=2, smoothness_weight=3)
    assert total == pytest.approx(0.115 * 0.5 + 2 * 0.5 + 3 * 1)


def test_the_colour_loss_sees_a_cast_but_not_fine_noise():
    assert losses.colour(FLAT + 0.1, FLAT) == pytest.approx(0.01)
    assert losses.colour(FLAT + CHECKS, FLAT) < 1e-5


def test_restoration_and_enhancement_add_value_and_gradient_errors():
    assert losses.enhancement(FLAT + CHECKS, FLAT) == pytest.approx(0.01 + 2 * 0.04)
    assert losses.restoration(
        FLAT + CHECKS, FLAT, square_weight=2, gradient_weight=3, colour_weight=0
    ) == pytest.approx(2 * 0.01 + 3 * 0.08)


def test_ssim_of_known_pictures():
    assert losses.ssim(RAMP, RAMP) == pytest.approx(1)
    assert losses.ssim(FLAT + CHECKS, FLAT) == pytest.approx(0.03**2 / (0.01 + 0.03**2), rel=0.01)


def test_equations_2_and_3():
    light = torch.tensor([[0.2, 0.4], [0.2, 0.4]]).expand(1, 1, 2, 2)
    edged, flat = torch.tensor([[0.5, 0.6], [0.5, 0.6]]).expand(1, 3, 2, 2), torch.full((1, 3, 2, 2), 0.5)
    dark, lit = (light, edged, light * edged), (2 * light, flat, 2 * light * flat)
    total = losses.plain_decomposition(dark, lit, cross_weight=1, consistency_weight=10, smoothness_weight=100)
    assert total.item() == pytest.approx((0.02 + 0.04) + 10 * 0.05 + 100 * (0.2 / torch.e + 0.4))
