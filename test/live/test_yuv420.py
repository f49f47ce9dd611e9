import numpy as np
import pytest

from retinex_ros.live.yuv420 import TO_YUV, halved, to_planes

from support import noise


@pytest.mark.parametrize("top", [256, 65536])
def test_the_planes_are_the_graphs_own_yuv(top):
    frame = noise(16, 32, 3, top=top)
    yuv = np.float32(frame * (255 / (top - 1)) @ TO_YUV.T)
    luma, chroma = to_planes(frame)
    np.testing.assert_allclose(luma, yuv[..., 0], atol=1e-3)
    np.testing.assert_allclose(chroma, halved(yuv)[..., 1:].transpose(2, 0, 1), atol=1e-3)
