import math

import pytest
import torch
from torch import nn

from retinex_ros.networks.architecture import Architecture
from retinex_ros.networks.attention import Cbam
from retinex_ros.networks.blocks import Blocks, resize, write_blocks
from retinex_ros.networks.exposure_filter import STATE_LENGTH, filter_exposure
from retinex_ros.networks.presets import network_of
from retinex_ros.networks.restoration import cosine_basis
from retinex_ros.networks.retinex import Light, RetinexNet


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("size", [1, 2, 3, 4])
@pytest.mark.parametrize("group", [1, 3])
def test_blocks_agree_with_the_plain_planar_operations(size, group):
    pixels, gain, blocks = torch.rand(2, 6 * size, 7 * size, 3), torch.rand(2, 1, 6, 7), Blocks(size, group)
    torch.testing.assert_close(blocks.means(pixels), nn.AvgPool2d(size)(pixels.permute(0, 3, 1, 2)))
    spread = resize(gain, pixels.shape[1:3]).permute(0, 2, 3, 1)
    torch.testing.assert_close(blocks.spread(gain), spread.expand_as(pixels))


def test_training_and_export_write_blocks_alike():
    features, matrix = torch.rand(2, 3, 5, 6), torch.rand(4, 6, 12)
    torch.testing.assert_close(write_blocks(features, matrix), write_blocks(features.clone().requires_grad_(), matrix))


def test_the_first_basis_is_orthonormal():
    basis = cosine_basis(4, 48).flatten(1)
    torch.testing.assert_close(basis @ basis.T, torch.eye(48))


@pytest.mark.parametrize(
    ("preset", "changes", "depths", "attention"),
    [
        ("realtime", {"surround_widths": ()}, [5, 6], True),
        # The ninth layer is the 1x1 that joins the scales.
        ("retinex-net", {}, [5, 8], False),
        ("improved", {}, [5, 8], False),
        ("u-net", {}, [5, 6], True),
    ],
)
def test_the_modules_have_the_papers_depths(preset, changes, depths, attention):
    network = network_of(Architecture.of_preset(preset, **changes))

    def depth(module):
        return sum(isinstance(layer, nn.Conv2d) and layer.kernel_size == (3, 3) for layer in module.modules())

    assert [depth(network.decomposition), depth(network.enhancement)] == depths
    assert any(isinstance(module, Cbam) for module in network.modules()) == attention


def test_cbam_only_weakens_features_and_sees_only_its_surroundings():
    cbam, features = Cbam(8), torch.rand(1, 8, 12, 40)
    weighted = cbam(features)
    assert ((weighted >= 0) & (weighted < features)).all()
    features[..., 30:] += 10
    torch.testing.assert_close(cbam(features)[..., :20], weighted[..., :20])


def relit_levels(levels, *, illumination, gain, **form):
    network = RetinexNet(Architecture(**form))
    pixels = torch.tensor(levels).reshape(-1, 1, 1, 1).repeat(1, 16, 16, 3) + network.offset
    planes = (math.log((illumination + network.offset) / 255), math.log(gain), 0)
    light = Light(*(torch.full((len(levels), 1, 4, 4), float(value)) for value in planes))
    return network.relight(pixels, network.blocks.means(pixels), light)[0].mean((1, 2, 3)).tolist()


@pytest.mark.parametrize("form", [{}, {"curve": False}])
def test_relighting_stops_short_of_white_and_never_darkens_for_it(form):
    assert relit_levels([4.5, 200, 255], illumination=4.5, gain=10, **form) == pytest.approx([48, 254, 255], abs=3.5)


def test_the_added_light_follows_the_square_root_of_the_level():
    levels = relit_levels([0.5, 3.5, 15.5], illumination=3.5, gain=11)
    assert levels == pytest.approx([21, 44, 96], abs=0.6)


def test_a_change_of_gain_is_held_back_only_where_the_light_is_as_it_was():
    light, chosen = torch.full((1, 1, 48, 72), -3.0), torch.ones(1, 1, 48, 72)
    _, state = filter_exposure(torch.zeros(STATE_LENGTH), light, chosen, torch.tensor(1.0))
    light[..., 54:] = -1
    chosen = torch.where(light > -2, 0.0, 1.2)
    filtered, _ = filter_exposure(state, light, chosen, torch.tensor(0.01))
    assert (filtered[..., :48] - 1).abs().max() < 0.01
    # The lamp's own part takes its new gain, moved only as the rest was.
    assert (filtered[..., 54:] + 0.2).abs().max() < 0.02
