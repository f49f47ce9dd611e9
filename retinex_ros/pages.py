"""HTML pages, from the templates beside the code. Every value is escaped."""

import base64

from retinex_ros.errors import require
from retinex_ros.image import Frame
from retinex_ros.media.compressed import encode_jpeg

JPEG_QUALITY = 88


def render(template: str, **values: object) -> bytes:
    jinja = require("jinja2")
    loader = jinja.PackageLoader("retinex_ros")
    pages = jinja.Environment(loader=loader, autoescape=True, undefined=jinja.StrictUndefined)
    # A file's name may hold bytes that are no text.
    return str(pages.get_template(template).render(values)).encode(errors="replace")


def preview(picture: Frame, max_width: int) -> bytes:
    return encode_jpeg(picture, quality=JPEG_QUALITY, max_width=max_width)


def embedded(contents: bytes, kind: str = "image/jpeg") -> str:
    return f"data:{kind};base64,{base64.b64encode(contents).decode()}"
