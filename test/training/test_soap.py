import torch

from retinex_ros.training.soap import Soap


def error_after_fitting(optimizer_class):
    """A linear layer whose inputs are nearly all alike, as neighbouring pixels are."""
    torch.manual_seed(0)
    mixing = torch.linalg.qr(torch.randn(8, 8)).Q * torch.logspace(0, -1.7, 8)
    truth, weight = torch.randn(4, 8), torch.zeros(4, 8, requires_grad=True)
    optimizer = optimizer_class([{"params": [weight]}], betas=(0.9, 0.98), weight_decay=0)
    for step in range(300):
        optimizer.param_groups[0]["lr"] = 0.1 * (1 - step / 300)
        optimizer.zero_grad()
        (torch.randn(16, 8) @ mixing.T @ (weight - truth).T).abs().mean().backward()
        optimizer.step()
    return (weight - truth).norm().item()


def test_it_finds_the_weak_directions_that_adam_misses():
    assert error_after_fitting(Soap) < error_after_fitting(torch.optim.AdamW) / 5


def test_weights_without_a_gradient_only_decay():
    kernel = torch.ones(2, 3, 3, 3, requires_grad=True)
    kernel.grad = torch.zeros_like(kernel)
    optimizer = Soap([{"params": [kernel]}], betas=(0.9, 0.98), weight_decay=0.1)
    optimizer.param_groups[0]["lr"] = 0.1
    for _ in range(45):
        optimizer.step()
    torch.testing.assert_close(kernel, torch.full_like(kernel, 0.99**45))
