"""Between interleaved pixels [N, H, W, 3] and one feature vector a block [N, C, H / block, W / block].

Transposing a full-size frame costs more on a CPU than the convolutions do. So pixels keep the camera's layout
throughout: a strided convolution reads them as one wide grey image, and a matrix product writes them back.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional


def read_blocks(pixels: Tensor, kernel: Tensor, block: int) -> Tensor:
    """Convolve pixels with a kernel [C, k, k, 3], centred on each block."""
    margin = (kernel.shape[1] - block) // 2
    return functional.conv2d(
        pixels.flatten(2).unsqueeze(1),
        kernel.flatten(2).unsqueeze(1),
        stride=(block, 3 * block),
        padding=(margin, 3 * margin),
    )


def write_blocks(features: Tensor, matrix: Tensor) -> Tensor:
    """Project features [N, h, w, C] by a matrix [rows, C, 3 * block] to `rows` rows a block: [N, h, rows, 3 * W]."""
    if features.requires_grad:  # The broadcast product below has a slow gradient, but needs no transpose in ONNX.
        return torch.einsum("nhwc,rcp->nhrwp", features, matrix).flatten(3)
    return (features.unsqueeze(2) @ matrix).flatten(3)


def block_rows(pixels: Tensor, block: int) -> Tensor:
    """View pixels in the shape that `write_blocks` returns."""
    return pixels.reshape(pixels.shape[0], -1, block, 3 * pixels.shape[2])


def resize(planes: Tensor, size: tuple[int, ...]) -> Tensor:
    resized: Tensor = functional.interpolate(planes, size=size, mode="bilinear")
    return resized


def interpolation(blocks: int, size: int) -> Tensor:
    """What each pixel of a run of blocks takes from the block before, from each of the run, and from the one after."""
    return functional.interpolate(torch.eye(blocks + 2)[None], scale_factor=size, mode="linear")[0, :, size:-size]


class Blocks(nn.Module):
    """The two fixed conversions: the mean colour of each block, and a bilinear map from blocks to pixels.

    Rows of blocks are interpolated `group` at a time, for fewer and larger products. It must divide their number.
    """

    row_mean: Tensor
    colour_mean: Tensor
    across: Tensor
    down: Tensor

    def __init__(self, size: int, group: int = 1) -> None:
        super().__init__()
        self.size, self.group = size, group
        matrices = {
            "row_mean": torch.full((1, size), 1 / size),
            "colour_mean": torch.eye(3).repeat(1, size) / size,
            "across": interpolation(1, size).repeat_interleave(3, dim=1),
            "down": interpolation(group, size).T.contiguous(),
        }
        for name, matrix in matrices.items():
            self.register_buffer(name, matrix, persistent=False)

    def means(self, pixels: Tensor) -> Tensor:
        rows = (self.row_mean @ block_rows(pixels, self.size)).reshape(pixels.shape[0], -1, 3 * self.size)
        means = self.colour_mean @ rows.transpose(1, 2)
        return means.reshape(pixels.shape[0], 3, pixels.shape[1] // self.size, pixels.shape[2] // self.size)

    def spread(self, gain: Tensor) -> Tensor:
        """From a plane [N, 1, h, w] to the shape of the pixels, interpolated so that no block edge shows."""
        height, width = self.size * gain.shape[2], self.size * gain.shape[3]
        padded = functional.pad(gain, (1, 1, 1, 1), mode="replicate")
        beside = torch.cat([padded[..., :-2], padded[..., 1:-1], padded[..., 2:]], 1)
        rows = (beside.flatten(2).transpose(1, 2) @ self.across).reshape(len(gain), -1, 3 * width)
        firsts = self.group * torch.arange(gain.shape[2] // self.group, device=gain.device)
        index = firsts[:, None] + torch.arange(self.group + 2, device=gain.device)
        above_and_below = rows.index_select(1, index.flatten()).unflatten(1, (-1, self.group + 2))
        spread: Tensor = self.down @ above_and_below
        return spread.reshape(len(gain), height, width, 3)
