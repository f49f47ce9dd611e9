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


class Blocks(nn.Module):
    """The two fixed conversions: the mean colour of each block, and a bilinear map from blocks to pixels."""

    mean_kernel: Tensor
    shares: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size
        mean_kernel = torch.eye(3).reshape(3, 1, 1, 3).repeat(1, size, size, 1) / size**2
        # How much each pixel of a block takes from the block before, its own, and the one after: [3, size].
        shares = functional.interpolate(torch.eye(3)[None], scale_factor=size, mode="linear")[0, :, size:-size]
        self.register_buffer("mean_kernel", mean_kernel, persistent=False)
        self.register_buffer("shares", shares, persistent=False)

    def means(self, pixels: Tensor) -> Tensor:
        return read_blocks(pixels, self.mean_kernel, self.size)

    def multiply(self, pixels: Tensor, gain: Tensor) -> Tensor:
        """Multiply pixels by a gain [N, 1, h, w], interpolated so that no block edge shows."""
        padded = functional.pad(gain, (1, 1, 1, 1), mode="replicate")
        beside = torch.cat([padded[..., :-2], padded[..., 1:-1], padded[..., 2:]], 1)
        rows = write_blocks(beside.permute(0, 2, 3, 1), self.shares.repeat_interleave(3, dim=1)[None])
        index = torch.arange(gain.shape[2], device=gain.device)[:, None] + torch.arange(3, device=gain.device)
        above_and_below = rows.flatten(2).index_select(1, index.flatten()).unflatten(1, (-1, 3))
        spread: Tensor = self.shares.T @ above_and_below
        return (block_rows(pixels, self.size) * spread).reshape(pixels.shape)
