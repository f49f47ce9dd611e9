import pytest
import torch
from torch import nn

from retinex_ros.live.yuv420 import to_picture
from retinex_ros.networks.architecture import Architecture
from retinex_ros.networks.attention import Cbam
from retinex_ros.networks.blocks import BlockTransform, Planes, from_samples
from retinex_ros.networks.exposure_filter import STATE_LENGTH, filter_exposure
from retinex_ros.networks.fusion import MOST_FRAMES, Fusion, History
from retinex_ros.networks.presets import network_of
from retinex_ros.networks.relighting import Light, Relighting, limited


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_the_block_transform_loses_nothing_and_opencv_lays_its_samples_out_as_torch_does():
    planes = Planes(torch.randint(256, (1, 1, 16, 24)).float(), torch.randint(256, (1, 2, 8, 12)).float())
    transform, base = BlockTransform(), 100 * torch.rand(1, 3, 4, 6)
    samples = transform.samples(transform(planes, base), base)
    torch.testing.assert_close(from_samples(samples), planes, atol=1e-3, rtol=0)
    assert (to_picture(samples[0].round().byte().numpy(), colour=False) == planes.luma[0, 0].numpy()).all()


def fused(frames, *, repeated=0.0):
    fusion = Fusion()
    fusion.verdict.bias.data += 100
    new, old = (Planes(torch.full((1, 1, 16, 16), level), torch.zeros(1, 2, 8, 8)) for level in (10.0, 20.0))
    history = History.unpacked(torch.tensor([frames, 1.0, 1.0, 1.0]).reshape(1, 4, 1, 1).expand(1, 4, 4, 4))
    result = fusion(new, old, torch.ones(1, 1, 4, 4), history, repeated)
    return result.average.luma.mean().item(), result.frames.mean().item()


def test_with_full_trust_the_fusion_is_a_running_mean():
    assert fused(0) == (10, 1)
    assert fused(4) == pytest.approx((18, 5))
    assert fused(MOST_FRAMES)[1] == MOST_FRAMES
    assert fused(4, repeated=1.0) == pytest.approx((20, 4))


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


def relit(levels, *, slope, lift=0.0, max_gain=128.0):
    samples = torch.zeros(len(levels), 24, 2, 2)
    samples[:, :16] = torch.tensor(levels).reshape(-1, 1, 1, 1)
    light = Light(0 * samples[:, :1], *(torch.full((len(levels), 1, 2, 2), value) for value in (slope, lift)))
    factors = limited(light, samples[:, [0, 16, 20]], samples[:, :1], torch.tensor(max_gain))
    return (Relighting()(samples, factors)[:, 0, 0, 0] - 0.5).tolist()


def test_relighting_is_linear_stops_short_of_white_and_never_darkens_for_it():
    assert relit([2.0, 4, 6], slope=10.0) == pytest.approx([20, 40, 60], abs=0.1)
    assert relit([200.0, 250], slope=10.0) == pytest.approx([248, 251], abs=1.5)


def test_the_lift_raises_no_black_and_keeps_to_max_gain():
    assert relit([0.0, 10], slope=4.0, lift=30.0, max_gain=5.0) == pytest.approx([0, 50], abs=0.1)


def test_a_change_of_gain_is_held_back_only_where_the_light_is_as_it_was():
    light, chosen = torch.full((1, 1, 48, 72), -3.0), torch.ones(1, 1, 48, 72)
    _, state = filter_exposure(torch.zeros(STATE_LENGTH), light, chosen, torch.tensor(1.0))
    light[..., 54:] = -1
    chosen = torch.where(light > -2, 0.0, 1.2)
    filtered, _ = filter_exposure(state, light, chosen, torch.tensor(0.01))
    assert (filtered[..., :48] - 1).abs().max() < 0.01
    # The lamp's own part takes its new gain, moved only as the rest was.
    assert (filtered[..., 54:] + 0.2).abs().max() < 0.02
