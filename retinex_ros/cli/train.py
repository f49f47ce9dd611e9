"""Train or fine-tune the network on folders of dark and lit pairs."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from dataclasses import replace
from pathlib import Path

from retinex_ros.cli.flags import add_flags, count, given
from retinex_ros.errors import RetinexError
from retinex_ros.memory import keep_freed_frames
from retinex_ros.networks.architecture import PRESETS, Architecture
from retinex_ros.shipped import shipped
from retinex_ros.training.recipe import Recipe


def widths(text: str) -> tuple[int, ...]:
    return tuple(count(part) for part in text.split(",") if part)


def weights(text: str) -> Path:
    return shipped("models/retinex.pt") if text == "shipped" else Path(text)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("dark", type=Path, help="folder of dark images")
    parser.add_argument("lit", type=Path, help="folder of the same views, well lit, under the same names")
    parser.add_argument("out", type=Path, help="folder for best.pt, last.pt and log.jsonl")
    parser.add_argument("--photographs", type=Path, help="folder of clean photographs to film, beside the lit images")
    parser.add_argument("--resume", action="store_true", help="continue the run in OUT; repeat its other options")
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--start-from", type=weights, help="fine-tune a checkpoint, or `shipped`")
    start.add_argument("--light-from", type=weights, help="the same for the light modules, with a new restoration")
    parser.add_argument("--device", choices=("auto", "cuda", "cpu"), default="auto")
    parser.add_argument("--workers", type=count, default=0, help="processes that prepare samples; use some on CUDA")
    parser.add_argument("--checkpoint-every", type=count, default=2000, metavar="STEPS", help="default 2000")
    add_flags(parser, Recipe)
    shape = parser.add_argument_group("architecture of a new network")
    default = Architecture()
    shape.add_argument("--preset", choices=PRESETS, help="realtime (the default), or one of the paper's three networks")
    shape.add_argument("--widths", type=widths, help=f"of the U-Net's levels, such as 16,32 (default {default.widths})")
    shape.add_argument("--decomposition-width", type=count, help=f"default {default.decomposition_width}")
    shape.add_argument("--enhancement-width", type=count, help=f"default {default.enhancement_width}")
    shape.add_argument(
        "--surround-widths", type=widths, help=f"of the enhancement's U-Net (default {default.surround_widths})"
    )
    shape.add_argument("--attention", action=BooleanOptionalAction, help="on by default")


def run(arguments: Namespace) -> None:
    import torch

    from retinex_ros.networks.presets import network_of
    from retinex_ros.networks.retinex import RetinexNet
    from retinex_ros.training.checkpoints import load_trainable
    from retinex_ros.training.loop import BEST, LAST, Run
    from retinex_ros.training.pairs import load_pairs, load_photographs

    keep_freed_frames()
    recipe = Recipe(**given(arguments, Recipe))
    shape = given(arguments, Architecture)
    if not arguments.resume and any((arguments.out / name).exists() for name in (BEST, LAST)):
        raise RetinexError(f"{arguments.out} already holds a run: add --resume, or choose another folder")
    if arguments.device == "cuda" and not torch.cuda.is_available():
        raise RetinexError("torch finds no CUDA device")
    if arguments.start_from and shape:
        raise RetinexError(f"--start-from brings its own architecture, so {', '.join(shape)} cannot be set")
    arguments.out.mkdir(parents=True, exist_ok=True)

    torch.manual_seed(recipe.seed)
    if arguments.resume:
        # A release's defaults and shipped weights may differ from those that the run began with.
        network = network_of(replace(load_trainable(arguments.out / LAST)[0].architecture, **shape))
    elif arguments.start_from:
        network = load_trainable(arguments.start_from)[0]
    else:
        network = network_of(Architecture.of_preset(**shape))
        if arguments.light_from:
            if not isinstance(network, RetinexNet):
                raise RetinexError("only the realtime preset takes --light-from")
            network.take_light_from(load_trainable(arguments.light_from)[0])
    device = "cuda" if arguments.device != "cpu" and torch.cuda.is_available() else "cpu"
    if not isinstance(network, RetinexNet) and (arguments.photographs or recipe.modules != "all"):
        raise RetinexError("only the realtime preset takes --photographs and --modules")
    pairs = load_pairs(arguments.dark, arguments.lit, min_side=recipe.crop)
    photographs = load_photographs(arguments.photographs) if arguments.photographs else []
    training = Run(arguments.out, network, pairs, photographs, recipe, device)
    if arguments.resume:
        training.resume()
    print(f"{len(training.training)} pairs to train on, {len(training.validation)} to validate on, device {device}")
    best = training.train(checkpoint_every=arguments.checkpoint_every, workers=arguments.workers)
    print(f"{arguments.out / BEST}: " + ", ".join(f"{name} {value:.6g}" for name, value in best.items()))
