"""Compare ways to brighten your own images, video or bag, and write a report."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from retinex_ros.cli.flags import add_baselines, add_flags, count, given
from retinex_ros.cli.outputs import check_output
from retinex_ros.cli.progress import Faults, note_skipped, progress
from retinex_ros.errors import RetinexError, require
from retinex_ros.evaluation.baselines import OURS, RAW, Method, classical_methods, ignoring_time, onnx_baselines
from retinex_ros.evaluation.comparison import Comparison, in_clips
from retinex_ros.evaluation.no_reference import load_scorers
from retinex_ros.evaluation.references import References
from retinex_ros.evaluation.report import Report, as_html, as_json, as_text
from retinex_ros.evaluation.summary import columns_of
from retinex_ros.files import write_atomically
from retinex_ros.live.enhancer import Enhancer
from retinex_ros.live.settings import Settings
from retinex_ros.media.sources import SourceSettings, open_source
from retinex_ros.refine.settings import RefineSettings

DEFAULT_METHODS = ("gamma", "clahe", OURS)
REPORT = Path("report.html")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="an image, a folder of images, a video or a bag")
    parser.add_argument("output", type=Path, nargs="?", default=REPORT, help=f"default {REPORT}; JSON goes beside it")
    parser.add_argument("--force", action="store_true", help="replace an existing report")
    parser.add_argument("--reference", type=Path, help="the same views, well lit, under the same names")
    parser.add_argument("--iqa", type=Path, metavar="FOLDER", help="the published parameters of NIQE, BRISQUE and CEIQ")
    add_baselines(parser, "float RGB NCHW models, or ones from `retinex export`")
    methods_help = "beside the raw frames; default all"
    parser.add_argument("--methods", nargs="*", choices=DEFAULT_METHODS, default=DEFAULT_METHODS, help=methods_help)
    parser.add_argument("--cgnet", action="store_true", help="add the refinement, or with --paper, CGNet as published")
    parser.add_argument("--frames", type=count, default=600, help="the most frames of a sequence (default 600)")
    add_flags(parser.add_argument_group("folders and bags"), SourceSettings)
    add_flags(parser.add_argument_group("the model and CGNet"), RefineSettings, without=("engine_cache",))


def methods_of(arguments: Namespace) -> dict[str, Method]:
    settings = Settings(**given(arguments, Settings))
    methods = {name: method for name, method in classical_methods().items() if name in (RAW, *arguments.methods)}
    if OURS in arguments.methods:
        methods[OURS] = Enhancer(settings).enhance
    if arguments.cgnet or arguments.paper:
        require("torch")
        from retinex_ros.refine.refiner import Refiner

        refiner = Refiner(RefineSettings(**given(arguments, RefineSettings)))
        methods["cgnet" if arguments.paper else "refined"] = ignoring_time(refiner.refine)
    return methods | onnx_baselines(arguments.against, settings)


def run(arguments: Namespace) -> None:
    source, faults = arguments.input, Faults()
    page = arguments.output if arguments.output.suffix.lower() in (".html", ".htm") else arguments.output / REPORT
    for path in (page, page.with_suffix(".json")):
        check_output(path, source, force=arguments.force)
    reading = SourceSettings(**given(arguments, SourceSettings))
    footage = open_source(source, reading, faults, without=arguments.reference)
    if arguments.reference and (not footage.files or source.is_dir() != arguments.reference.is_dir()):
        raise RetinexError("--reference must be a folder for a folder of images, or an image for an image")
    # Found missing now, and not after the scoring.
    require("skimage", package="scikit-image")
    require("matplotlib")
    scorers, notes = load_scorers(arguments.iqa)
    references = References(arguments.reference) if arguments.reference else None
    comparison = Comparison(methods_of(arguments), scorers, references)
    page.parent.mkdir(parents=True, exist_ok=True)
    note_skipped(footage.skipped)

    most, length = arguments.frames, footage.length
    frames = in_clips(footage.frames, length, most) if footage.rate else enumerate(footage.frames)
    total = min(length or most, most) if footage.rate else length
    comparison.run(progress(frames, total, "frame", leave=False), faults)
    scored = comparison.scored
    if not scored:
        raise RetinexError(f"no frame of {source} could be scored")
    if footage.rate and length is None and len(scored) + faults.count >= most:
        notes.append(f"Only the first {len(scored)} frames were scored; --frames raises that")
    elif footage.rate and (length or 0) > most:
        notes.append(f"{len(scored)} of the {length} frames were scored, in evenly spread runs; --frames raises that")
    if faults.count:
        notes.append(f"{faults.count} files or messages could not be scored, and are left out")
    columns = columns_of(scored)
    for name in (name for name in scorers if name not in columns):
        notes.append(f"{name.upper()} is left out: the frames are too small or too blank")
    settings = asdict(RefineSettings(**given(arguments, RefineSettings)))
    report = Report(str(source), bool(footage.rate), scored, columns, comparison.examples, notes, settings)
    write_atomically(page.with_suffix(".json"), as_json(report))
    write_atomically(page, as_html(report))
    print(as_text(report), f"{page} and {page.with_suffix('.json').name}", sep="\n")
    faults.check()
