"""The contact sheet: raw, live and refined, side by side."""

from collections.abc import Callable
from typing import NamedTuple

from retinex_ros.errors import RetinexError
from retinex_ros.files import write_atomically
from retinex_ros.image import Frame, to_8_bit
from retinex_ros.keyframes.store import ORIGINAL, REFINED, REFINEMENT, UNMERGED, Store, read_record
from retinex_ros.media.video import OnFault
from retinex_ros.pages import embedded, preview, render

SHEET, PREVIEWS = "index.html", "previews"
LABELS = ("raw", "live", "refined")
PREVIEW_WIDTH = 640


class Row(NamedTuple):
    title: str
    detail: str
    # A label, the preview's address, and the path of the full picture if there is one.
    pictures: list[tuple[str, str, str]]


def previews(raw: Frame, live: Frame, refined: Frame) -> list[bytes]:
    return [preview(picture, PREVIEW_WIDTH) for picture in (to_8_bit(raw), live, refined)]


def sheet_of_image(name: str, raw: Frame, live: Frame, refined: Frame) -> bytes:
    pictures = [(label, embedded(jpeg), "") for label, jpeg in zip(LABELS, previews(raw, live, refined), strict=True)]
    return render("sheet.html", title="Refined image", rows=[Row(name, "", pictures)])


def row_of(store: Store, name: str, enhance: Callable[[Frame], Frame]) -> Row:
    origin, record = store.origin(name), store.path / name / REFINEMENT
    read_record(record)
    raw_file = UNMERGED if store.holds(name, UNMERGED) else ORIGINAL
    addresses = [f"{PREVIEWS}/{name}.{label}.jpg" for label in LABELS]
    paths = [store.path / address for address in addresses]
    if not all(path.exists() and path.stat().st_mtime_ns > record.stat().st_mtime_ns for path in paths):
        raw = store.image(name, raw_file)
        for path, jpeg in zip(paths, previews(raw, enhance(raw), store.image(name, REFINED)), strict=True):
            write_atomically(path, jpeg)
    detail = "" if origin.stamp is None else f"{origin.stamp / 1e9:.3f} s {origin.frame_id}"
    links = (f"{name}/{raw_file}", "", f"{name}/{REFINED}")
    return Row(origin.source, detail, list(zip(LABELS, addresses, links, strict=True)))


def check_sheet(store: Store) -> None:
    if (path := store.path / SHEET).exists() and b'content="retinex_ros"' not in path.read_bytes():
        raise RetinexError(f"{path} exists and is not a contact sheet: add --force to replace it")


def write_sheet(store: Store, enhance: Callable[[Frame], Frame], on_fault: OnFault) -> None:
    """Of all the store's refined keyframes. The previews are files, since a shift's would not fit in one page."""
    rows = []
    for name in (name for name in store.names() if store.holds(name, REFINEMENT)):
        try:
            rows.append(row_of(store, name, enhance))
        except (RetinexError, OSError) as error:
            on_fault(f"{name}: {error}")
    write_atomically(store.path / SHEET, render("sheet.html", title="Refined keyframes", rows=rows))
