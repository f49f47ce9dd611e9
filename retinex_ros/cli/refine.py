"""Refine an image, a folder, a store, or the keyframes of a video or a bag, with CGNet."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from retinex_ros.cli.flags import add_flags, given
from retinex_ros.cli.outputs import check_output, mark_output_folder
from retinex_ros.cli.progress import Faults, note_skipped, progress, say
from retinex_ros.errors import RetinexError, require
from retinex_ros.files import write_atomically
from retinex_ros.keyframes.ingest import copy_keyframes, select_keyframes, store_stills
from retinex_ros.keyframes.settings import SelectionSettings
from retinex_ros.keyframes.store import REFINEMENT, Store, read_record
from retinex_ros.media.images import is_image, read_image, write_image
from retinex_ros.media.sources import SourceSettings, open_source
from retinex_ros.refine.settings import RefineSettings

if TYPE_CHECKING:
    from retinex_ros.refine.refiner import Refiner


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="an image, a folder, a store, a video or a bag")
    parser.add_argument("output", type=Path, help="a folder, which becomes a store; for one image, also an image file")
    parser.add_argument("--force", action="store_true", help="refine again what is finished, and replace it")
    parser.add_argument("--components", action="store_true", help="save CGNet's illumination, reflectance and losses")
    add_flags(parser, RefineSettings, without=("adaptation_time", "precision", "engine_cache"))
    add_flags(parser.add_argument_group("choosing keyframes from a sequence, a video or a bag"), SelectionSettings)
    add_flags(parser.add_argument_group("folders and bags"), SourceSettings)


def make_refiner(settings: RefineSettings) -> "Refiner":
    require("torch")
    from retinex_ros.refine.refiner import Refiner

    return Refiner(settings)


def refine_image(arguments: Namespace, settings: RefineSettings) -> None:
    source, target = arguments.input, arguments.output
    if not is_image(source):
        raise RetinexError(f"{source} is not one image, so the output must be a folder, not {target}")
    check_output(target, source, force=arguments.force)
    frame, refiner = read_image(source, bit_depth=arguments.bit_depth), make_refiner(settings)
    from retinex_ros.refine.contact_sheet import sheet_of_image
    from retinex_ros.refine.stored import COMPONENTS, component_files

    suffixes = ("html", *COMPONENTS) if arguments.components else ("html",)
    extras = {name: target.with_name(f"{target.stem}.{name}") for name in suffixes}
    for path in extras.values():
        check_output(path, source, force=arguments.force)
    with progress(None, settings.max_steps if settings.paper else None, "step", leave=False) as steps:
        refinement = refiner.process(frame, steps.update if settings.paper else lambda: None)
    files = component_files(refinement) if arguments.components else {}
    files["html"] = sheet_of_image(source.name, frame, refiner.enhancer.enhance(frame), refinement.picture)
    for name, path in extras.items():
        write_atomically(path, files[name])
    write_image(target, refinement.picture)


def gather(arguments: Namespace, store: Store, faults: Faults) -> Iterator[str]:
    """Check the input now, and put its keyframes into the store as the names are asked for."""
    source = Store(arguments.input)
    selection = SelectionSettings(**given(arguments, SelectionSettings))
    if names := source.names():
        return copy_keyframes(progress(names, len(names), "keyframe", leave=False), source, store, faults)
    reading = SourceSettings(**given(arguments, SourceSettings))
    footage = open_source(arguments.input, reading, faults, without=store.path)
    note_skipped(footage.skipped)
    if store.path.exists() and store.path.samefile(arguments.input):
        raise RetinexError(f"{store.path} is the input: choose another folder")
    frames = progress(footage.frames, footage.length, "frame", leave=False)
    return select_keyframes(frames, store, selection) if footage.rate else store_stills(frames, store)


def unfinished(names: list[str], store: Store, arguments: Namespace, settings: RefineSettings) -> list[str]:
    if arguments.force:
        return names
    finished = {name for name in names if store.holds(name, REFINEMENT)}
    for name in sorted(finished):
        try:
            before = read_record(store.path / name / REFINEMENT).get("settings", {})
        except RetinexError:
            continue  # The contact sheet reads it too, and names it.
        if changed := [key for key, value in settings.recorded().items() if before.get(key, value) != value]:
            advice = "add --force, or choose another folder"
            raise RetinexError(f"{store.path} was refined with other {', '.join(changed)}: {advice}")
    complete = {name for name in finished if not arguments.components or store.holds(name, "loss.csv")}
    return [name for name in names if name not in complete]


def refine_many(arguments: Namespace, settings: RefineSettings) -> None:
    store, faults = Store(arguments.output), Faults()
    gathering, refiner = gather(arguments, store, faults), make_refiner(settings)
    from retinex_ros.refine.contact_sheet import SHEET, check_sheet, write_sheet
    from retinex_ros.refine.stored import refine_stored

    if not arguments.force:
        check_sheet(store)
    # A folder that held something before may hold originals.
    fresh = not any(store.path.glob("*"))
    with store.refining():
        if fresh:
            mark_output_folder(store.path, arguments.input)
        names = list(dict.fromkeys(gathering))
        left = unfinished(names, store, arguments, settings)
        # The paper's fit takes minutes, so its bar counts steps.
        steps, unit = (settings.max_steps, "step") if settings.paper else (1, "keyframe")
        with progress(None, steps * len(left), unit) as bar:
            for done, name in enumerate(left, 1):
                try:
                    on_step = bar.update if settings.paper else lambda: None
                    refine_stored(refiner, store, name, components=arguments.components, on_step=on_step)
                except (RetinexError, OSError) as error:
                    faults(f"{name}: {error}")
                bar.update(done * steps - bar.n)
        write_sheet(store, refiner.enhancer.enhance, faults)
    if not names and not faults.count:
        say(f"{arguments.input} shows nothing but noise or a blank view, so it has no keyframes")
    print(f"{len(names)} keyframes, of which {len(names) - len(left)} were finished before: {store.path / SHEET}")
    faults.check()


def run(arguments: Namespace) -> None:
    settings = RefineSettings(**given(arguments, RefineSettings))
    refine = refine_image if is_image(arguments.output) else refine_many
    refine(arguments, settings)
