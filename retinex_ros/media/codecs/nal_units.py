"""The few facts in an H.264 or H.265 byte stream's headers that show where it can start, and that a packet is lost."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

START_CODES = (b"\0\0\1", b"\0\0\0\1")
UNIT_START = re.compile(b"\0\0\1")
HEADER_BYTES = 256
H264_SLICE, H264_IDR, H264_SEI, H264_SPS = 1, 5, 6, 7
RECOVERY_POINT = 6
# The profiles whose parameter set states a chroma format.
H264_HIGH_PROFILES = (44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244)
H265_SLICES, H265_KEYFRAMES = range(32), range(16, 22)
# The first bytes of the units that may lead a stream, and that the other codec has no use for.
H264_LEADS, H265_LEADS = (b"\x27", b"\x47", b"\x67"), (b"\x40\x01", b"\x42\x01")


def units_of(packet: bytes) -> Iterator[bytes]:
    """The start of each unit."""
    for start in UNIT_START.finditer(packet):
        if len(unit := packet[start.end() : start.end() + HEADER_BYTES]) > 1:
            yield unit


def codec_of(packet: bytes) -> str:
    """FFmpeg's name for it, if the packet has a parameter set."""
    for unit in units_of(packet):
        if unit.startswith(H264_LEADS + H265_LEADS):
            return "h264" if unit.startswith(H264_LEADS) else "hevc"
    return ""


class Bits:
    """Raises a ValueError past the unit's end."""

    def __init__(self, unit: bytes) -> None:
        body = unit[1:].replace(b"\0\0\3", b"\0\0")
        self._left = f"{int.from_bytes(body, 'big'):0{8 * len(body)}b}"

    def fixed(self, count: int) -> int:
        taken, self._left = self._left[:count], self._left[count:]
        return int(taken, 2)

    def golomb(self) -> int:
        return self.fixed(2 * self._left.index("1") + 1) - 1

    def skip_scaling_list(self, length: int) -> None:
        scale = 8
        for _ in range(length):
            code = self.golomb()
            scale = (scale + ((code + 1) // 2 if code % 2 else -code // 2)) % 256
            if not scale:
                return


@dataclass
class Headers:
    has_picture: bool = False
    # Whether a decoder can start here, and whether the pictures' numbers do too.
    entry: bool = False
    restart: bool = False
    # H.264's frame_num, which rises by one after each picture that others refer to.
    number: int | None = None
    referenced: bool = False


def h265_headers(packet: bytes) -> Headers:
    kind = next((unit[0] >> 1 for unit in units_of(packet) if unit[0] >> 1 in H265_SLICES), None)
    return Headers(has_picture=kind is not None, entry=kind in H265_KEYFRAMES, restart=kind in H265_KEYFRAMES)


class H264Parser:
    """Remembers the sequence parameter set, without which a slice's header cannot be read."""

    def __init__(self) -> None:
        self.number_bits = 4
        self._separate_planes = False

    def headers(self, packet: bytes) -> Headers:
        found = Headers()
        for unit in units_of(packet):
            kind = unit[0] & 31
            # The decoder will name a header that is broken.
            with suppress(ValueError):
                if kind == H264_SPS:
                    self._read_parameters(Bits(unit))
                elif kind == H264_SEI:
                    found.entry |= unit[1] == RECOVERY_POINT
                elif kind in (H264_SLICE, H264_IDR):
                    found.has_picture, found.restart, found.referenced = True, kind == H264_IDR, unit[0] > 31
                    bits = Bits(unit[:32])
                    _first_block, slice_type, _parameter_set = bits.golomb(), bits.golomb(), bits.golomb()
                    found.entry |= found.restart or slice_type % 5 == 2
                    if self._separate_planes:
                        bits.fixed(2)
                    found.number = bits.fixed(self.number_bits)
                    break
        return found

    def _read_parameters(self, bits: Bits) -> None:
        profile, _level, _identifier = bits.fixed(8), bits.fixed(16), bits.golomb()
        self._separate_planes = False
        if profile in H264_HIGH_PROFILES:
            full_chroma = bits.golomb() == 3
            self._separate_planes = full_chroma and bool(bits.fixed(1))
            _luma_depth, _chroma_depth, _lossless = bits.golomb(), bits.golomb(), bits.fixed(1)
            for index in range((12 if full_chroma else 8) * bits.fixed(1)):
                if bits.fixed(1):
                    bits.skip_scaling_list(16 if index < 6 else 64)
        self.number_bits = min(bits.golomb(), 12) + 4
