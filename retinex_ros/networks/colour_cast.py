"""The cast that a camera gives its darkest levels, where it clips one colour's noise more than another's."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from retinex_ros.networks.layers import near_zero_init, resize
from retinex_ros.networks.relighting import to_yuv

# In the camera's levels. Only a large gain makes this much show, so no real colour can be lost to it.
MOST_CAST = 0.8


def colour_of_black(yuv: Tensor, black_level: Tensor) -> Tensor:
    """The U and V [N, 2, h, w] to take off for a black that is not grey, measured where the camera saw nothing.

    Clipped noise makes it, so it fades as the signal rises above that noise.
    """
    signal, chroma = (yuv[:, :1] - black_level).relu(), yuv[:, 1:]
    void = (1 - signal).relu()
    colour = (void * chroma).mean((2, 3), keepdim=True) / (void.mean((2, 3), keepdim=True) + 1e-3)
    return colour * black_level / (black_level + signal + 1e-3)


class ColourCast(nn.Module):
    """From a thumbnail to the U and V [N, 2, 48, 72] to take off, by each place's colour and the whole view's."""

    def __init__(self) -> None:
        super().__init__()
        self.place, self.view = nn.Conv2d(3, 12, 1), nn.Conv2d(12, 12, 1)
        self.cast = near_zero_init(nn.Conv2d(12, 2, 1))

    def forward(self, thumbnail: Tensor) -> Tensor:
        luma, chroma = to_yuv(functional.avg_pool2d(thumbnail, 2)).split([1, 2], 1)
        features = self.place(torch.cat([(luma + 0.5).log() - 2, 6 * chroma / (luma + 2)], 1))
        features = (features + self.view(features.relu().mean((2, 3), keepdim=True))).relu()
        # Where the camera saw nothing, there is no colour to correct.
        cast = MOST_CAST * torch.tanh(self.cast(features).float()) * luma / (luma + 1)
        return resize(cast, thumbnail.shape[2:])
