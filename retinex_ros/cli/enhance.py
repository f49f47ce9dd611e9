"""Enhance an image, a folder, a video or a bag."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from retinex_ros.cli.flags import add_flags, given
from retinex_ros.cli.outputs import check_output, check_output_folder, mark_output_folder
from retinex_ros.cli.progress import Faults, note_skipped, progress, say
from retinex_ros.errors import RetinexError
from retinex_ros.files import write_atomically
from retinex_ros.live.enhancer import Enhancer
from retinex_ros.live.settings import Settings
from retinex_ros.media import images, video
from retinex_ros.media.bags.cameras import undecodable_cameras
from retinex_ros.media.bags.folder import is_bag
from retinex_ros.media.bags.reader import Bag
from retinex_ros.media.bags.writer import check_replaceable
from retinex_ros.media.decoder import DecoderSettings
from retinex_ros.media.sources import Source, SourceSettings, open_source
from retinex_ros.media.video_writer import CODECS
from retinex_ros.memory import keep_freed_frames
from retinex_ros.offline.bag import enhance_bag, plan_topics
from retinex_ros.offline.pictures import enhanced, image_file, into_folder, into_video
from retinex_ros.offline.prefetch import prefetch


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="an image, a folder of images, a video or a bag")
    parser.add_argument("output", type=Path, help="of the same kind, or a video; its suffix chooses the format")
    parser.add_argument("--force", action="store_true", help="replace an existing output")
    parser.add_argument("--side-by-side", action="store_true", help="put the original on the left of each picture")
    add_flags(parser, Settings)
    reading = parser.add_argument_group("folders and bags")
    reading.add_argument(
        "--topic", dest="topics", action="append", default=[], help="a bag's image topic, in place of all its cameras"
    )
    reading.add_argument("--raw", action="store_true", help="write a compressed camera's pictures uncompressed")
    add_flags(reading, SourceSettings, without=("topic",))


def bag_to_bag(arguments: Namespace, settings: Settings, faults: Faults) -> None:
    source, target = arguments.input, arguments.output
    if arguments.side_by_side or images.is_image(target):
        raise RetinexError(f"to look at a bag, write a video such as {target.with_suffix('.mp4')}")
    check_output(target, source, force=arguments.force or (target.is_dir() and not any(target.iterdir())))
    check_replaceable(target)
    bag = Bag(source)
    cameras = plan_topics(bag, arguments.topics, raw=arguments.raw)
    decoding = DecoderSettings(**given(arguments, DecoderSettings))
    for camera in cameras:
        print(f"{camera.source} -> {camera.image.name}", flush=True)
    for line in undecodable_cameras(bag):
        say(f"{line}, so it is only copied")
    with progress(None, bag.counts.total(), "message") as bar:
        enhance_bag(bag, target, cameras, settings, decoding, faults, bar.update)


def choose_target(arguments: Namespace, footage: Source) -> Path:
    source, target = arguments.input, arguments.output
    if video.is_video(target):
        if target.suffix.lower() not in CODECS:
            raise RetinexError(f"{target} must end in one of {', '.join(CODECS)}")
    elif source.is_dir():
        if images.is_image(target) and not target.is_dir():
            raise RetinexError(f"{source} is a folder, so the output must be a folder or a video, not {target}")
        check_output_folder(target, source, footage.files, force=arguments.force)
        return Path(target)
    elif target.is_dir():
        return choose_target(Namespace(**vars(arguments) | {"output": target / source.name}), footage)
    elif footage.rate or not images.is_image(target):
        raise RetinexError(f"{target} must end in one of {', '.join(CODECS if footage.rate else images.SUFFIXES)}")
    if video.is_video(target) and not footage.rate:
        raise RetinexError(f"{source} is one image, so the output cannot be a video")
    check_output(target, source, force=arguments.force)
    return Path(target)


def source_to_pictures(arguments: Namespace, settings: Settings, faults: Faults) -> None:
    source, to_video = arguments.input, video.is_video(arguments.output)
    if len(arguments.topics) > 1:
        raise RetinexError("only a bag can hold more than one topic")
    reading = SourceSettings(**given(arguments, SourceSettings))
    reading = replace(reading, topic="".join(arguments.topics), sequence=reading.sequence or to_video)
    footage = open_source(source, reading, faults, without=arguments.output)
    target = choose_target(arguments, footage)
    note_skipped(footage.skipped)
    if footage.has_sound:
        say(f"the sound of {source} is not copied")
    pictures = enhanced(footage.frames, Enhancer(settings), faults, side_by_side=arguments.side_by_side)
    with prefetch(pictures) as ready, progress(ready, footage.length, "frame") as counted:
        if video.is_video(target):
            into_video(counted, footage, target)
        elif source.is_dir():
            into_folder(counted, target)
            mark_output_folder(target, source)
        else:
            for stamped in counted:
                write_atomically(target, image_file(stamped, target.suffix))


def run(arguments: Namespace) -> None:
    keep_freed_frames()
    settings, faults = Settings(**given(arguments, Settings)), Faults()
    as_bag = is_bag(arguments.input) and not video.is_video(arguments.output)
    enhance = bag_to_bag if as_bag else source_to_pictures
    enhance(arguments, settings, faults)
    faults.check()
