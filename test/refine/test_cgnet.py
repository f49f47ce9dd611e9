import math

import cv2
import numpy as np
import pytest
import torch

from retinex_ros import Refiner, RefineSettings, RetinexError
from retinex_ros.networks.cgnet import DualConvolution, Generator, Level, Recalibration
from retinex_ros.refine.losses import losses
from retinex_ros.refine.paper import brighten

from sequences import noisy, pan

FRAME = noisy(pan(1))[0]


def paper(**settings):
    return Refiner(RefineSettings(**{"paper": True, "size": 64, "steps": 3, "threads": 1} | settings))


@pytest.mark.parametrize(("depth", "residual", "attention"), [(6, True, True), (4, False, True), (1, True, False)])
def test_the_generator_has_the_parts_that_are_asked_for(depth, residual, attention):
    generator = Generator(3, depth, residual=residual, attention=attention)

    def parts(kind):
        return [module for module in generator.modules() if isinstance(module, kind)]

    assert len(parts(Level)) == depth
    assert sum(block.branch is not None for block in parts(DualConvolution)) == depth * residual
    assert len(parts(Recalibration)) == 2 * (depth - 1) * attention
    assert generator(torch.randn(1, 8, 67, 90)).shape == (1, 3, 67, 90)


def test_the_losses_are_equations_1_to_7():
    illumination = torch.tensor([[0.2, 0.6], [0.2, 0.6]]).expand(1, 1, 2, 2)
    reflectance = torch.tensor([[1.0, 0.5], [1.0, 0.5]]).expand(1, 3, 2, 2)
    image = torch.tensor([0.1, 0.2, 0.3]).reshape(1, 3, 1, 1).expand(1, 3, 2, 2)
    expected = [(0.01 + 0 + 0.01 + 0.04 + 0.01 + 0) / 6, 0.2, 0.5, 0.4 * math.exp(-0.5)]
    total = np.dot(expected, [1, 1, 1e-4, 0.5])
    assert losses(illumination, reflectance, image, RefineSettings()) == pytest.approx([total, *expected])


def test_the_adjustment_divides_by_the_gamma_of_the_light_and_keeps_the_colour():
    image = np.array([[[0.05, 0.1, 0.2], [0.2, 0.4, 0.8]]], np.float32)
    result = brighten(image, np.full((1, 2), 0.25, np.float32), gamma=0.5)
    # The second pixel would clip, and without the swap of values it would turn yellow.
    np.testing.assert_allclose(result, [[[0.1, 0.2, 0.4], [0.25, 0.5, 1.0]]], atol=1e-5)


def test_the_papers_fit_finds_the_light_from_noise():
    lamp = np.linspace(0.1, 0.9, 160)[None, :, None] * np.ones((120, 1, 3))
    fit = paper(steps=80, size=32, reflectance_depth=4, illumination_depth=3).process((255 * lamp).astype(np.uint8)).fit
    assert len(fit.losses) == 80
    assert np.abs(fit.illumination - cv2.resize(lamp[..., 0], (32, 32))).mean() < 0.03


def test_the_seed_alone_decides_the_result():
    first, state = paper().refine(FRAME), torch.manual_seed(99).get_state()
    np.testing.assert_array_equal(paper().refine(FRAME), first)
    assert torch.equal(torch.get_rng_state(), state)
    assert not np.array_equal(paper(seed=1).refine(FRAME), first)


def test_the_defaults_are_the_papers():
    recorded = RefineSettings(paper=True).recorded()
    assert [recorded[name] for name in ("reflectance_depth", "illumination_depth", "gamma")] == [6, 4, 0.5]
    assert (recorded["size"], recorded["steps"]) == (512, 300)


def test_a_size_too_small_for_the_depth_is_refused():
    with pytest.raises(RetinexError, match="needs a size of 64"):
        RefineSettings(size=32)
