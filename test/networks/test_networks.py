import pytest
import torch
from torch import nn

from retinex_ros.networks.architecture import Architecture
from retinex_ros.networks.attention import Cbam
from retinex_ros.networks.blocks import Blocks, resize, write_blocks
from retinex_ros.networks.restoration import cosine_basis
from retinex_ros.networks.retinex import RetinexNet


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_blocks_agree_with_the_plain_planar_operations(size):
    pixels, gain, blocks = torch.rand(2, 5 * size, 7 * size, 3), torch.rand(2, 1, 5, 7), Blocks(size)
    torch.testing.assert_close(blocks.means(pixels), nn.AvgPool2d(size)(pixels.permute(0, 3, 1, 2)))
    spread = resize(gain, pixels.shape[1:3]).permute(0, 2, 3, 1)
    torch.testing.assert_close(blocks.multiply(pixels, gain), pixels * spread)


def test_training_and_export_write_blocks_alike():
    features, matrix = torch.rand(2, 3, 5, 6), torch.rand(4, 6, 12)
    torch.testing.assert_close(write_blocks(features, matrix), write_blocks(features.clone().requires_grad_(), matrix))


def test_the_first_basis_is_orthonormal():
    basis = cosine_basis(4, 48).flatten(1)
    torch.testing.assert_close(basis @ basis.T, torch.eye(48))


def test_the_light_modules_have_the_papers_depths():
    network = RetinexNet(Architecture())

    def depth(module):
        return sum(isinstance(layer, nn.Conv2d) and layer.kernel_size == (3, 3) for layer in module.modules())

    assert (depth(network.decomposition), depth(network.enhancement)) == (5, 6)


def test_cbam_only_weakens_features_and_sees_only_its_surroundings():
    cbam, features = Cbam(8), torch.rand(1, 8, 12, 40)
    weighted = cbam(features)
    assert ((weighted >= 0) & (weighted < features)).all()
    features[..., 30:] += 10
    torch.testing.assert_close(cbam(features)[..., :20], weighted[..., :20])


def test_relighting_stops_short_of_white_and_never_darkens_for_it():
    network = RetinexNet(Architecture())
    pixels = torch.tensor([5.0, 100, 255]).reshape(3, 1, 1, 1).repeat(1, 8, 8, 3)
    relit, _ = network.relight(pixels, network.blocks.means(pixels), torch.full((3, 1, 2, 2), 10.0).log())
    assert relit.mean((1, 2, 3)).tolist() == pytest.approx([50, 252, 255], abs=2)
