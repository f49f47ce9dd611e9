import struct

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from retinex_ros import RetinexError
from retinex_ros.media.guesses import BitDepth
from retinex_ros.media.images import SUFFIXES, read_image, read_with_alpha, write_image

from support import noise

BGR, DEEP = noise(24, 32, 3, top=256), noise(24, 32, 3, top=65536)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("frame", [BGR, BGR[..., 0].copy()], ids=["colour", "grey"])
def test_an_ordinary_file_reads_as_in_opencv_and_a_cut_one_is_refused(tmp_path, suffix, frame, capfd):
    write_image(path := tmp_path / f"a{suffix}", frame)
    np.testing.assert_array_equal(read_image(path), cv2.imread(str(path), cv2.IMREAD_ANYCOLOR))
    np.testing.assert_array_equal(read_image(path, as_bgr8=True), cv2.imread(str(path)))
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(RetinexError, match=f"a{suffix} is not a readable image"):
        read_image(path)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("suffix", [".png", ".tif", ".ppm"])
def test_16_bits_are_kept_whatever_the_name(tmp_path, suffix):
    (path := tmp_path / "a.jpg").write_bytes(cv2.imencode(suffix, DEEP)[1])
    np.testing.assert_array_equal(read_image(path), DEEP)
    np.testing.assert_array_equal(read_image(path, as_bgr8=True), DEEP >> 8)


def test_a_tiffs_planes_negative_and_alpha_are_understood(tmp_path):
    path, alpha = tmp_path / "a.tif", np.full((24, 32), 100, np.uint8)
    tifffile.imwrite(path, DEEP[..., ::-1].transpose(2, 0, 1), photometric="rgb", planarconfig="separate")
    np.testing.assert_array_equal(read_image(path), DEEP)
    tifffile.imwrite(path, ~DEEP[..., 0], photometric="miniswhite", tile=(16, 16))
    np.testing.assert_array_equal(read_image(path), DEEP[..., 0])
    tifffile.imwrite(path, np.dstack([BGR[..., ::-1], alpha]), photometric="rgb", extrasamples=["unassalpha"])
    np.testing.assert_array_equal(np.dstack(read_with_alpha(path, BitDepth())), np.dstack([BGR, alpha]))


def test_a_tiff_in_other_colours_is_right_or_refused(tmp_path):
    path, picture = tmp_path / "a.tif", Image.fromarray(noise(120, 160, 3))
    picture.convert("CMYK").save(path)
    np.testing.assert_array_equal(read_image(path)[..., ::-1], picture)
    picture.convert("YCbCr").save(path, big_tiff=True)
    with pytest.raises(RetinexError, match="YCbCr"):
        read_image(path)
    picture.convert("YCbCr").save(path, compression="jpeg")
    np.testing.assert_allclose(read_image(path), cv2.imread(str(path)), atol=2)
    whole = path.read_bytes()
    path.write_bytes(whole[:1000] + b"\xff\xd9" + whole[1002:])
    with pytest.raises(RetinexError, match="not a readable image"):
        read_image(path)


def test_a_pgm_that_states_its_white_is_not_scaled_again(tmp_path):
    dark = noise(24, 32, top=500)
    (path := tmp_path / "a.pgm").write_bytes(b"P5\n# from a camera\n32 24\n4095\n" + dark.astype(">u2").tobytes())
    np.testing.assert_allclose(read_image(path) / 65535, dark / 4095, atol=1e-4)


@pytest.mark.parametrize("suffix", [".webp", ".tif", ".png"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_comes_upright(tmp_path, suffix, orientation):
    picture = Image.fromarray(BGR[..., ::-1])
    (exif := picture.getexif())[0x0112] = orientation
    picture.save(path := tmp_path / f"a{suffix}", exif=exif, lossless=True)
    np.testing.assert_array_equal(read_image(path)[..., ::-1], ImageOps.exif_transpose(picture))


@pytest.mark.parametrize("suffix", [".tif", ".webp", ".png"])
def test_later_pages_are_not_dropped_unsaid(tmp_path, suffix):
    Image.fromarray(BGR).save(path := tmp_path / f"a{suffix}", save_all=True, append_images=[Image.fromarray(~BGR)])
    with pytest.raises(RetinexError, match="as a file of its own"):
        read_image(path)


def test_a_jpeg_may_have_filler_but_no_lost_sector(tmp_path):
    whole = cv2.imencode(".jpg", noise(120, 160, 3))[1].tobytes()
    (path := tmp_path / "a.jpg").write_bytes(whole[:-2] + bytes(700) + whole[-2:] + b"a phone's video")
    np.testing.assert_array_equal(read_image(path), cv2.imdecode(np.frombuffer(whole, np.uint8), cv2.IMREAD_COLOR))
    path.write_bytes(whole[:2048] + bytes(4096) + whole[6144:])
    with pytest.raises(RetinexError, match=r"a\.jpg.*Corrupt"):
        read_image(path)


def test_the_size_is_refused_from_the_header_alone(tmp_path):
    # Neither file has the pixels that its header promises.
    tifffile.imwrite(path := tmp_path / "a.tif", BGR[..., 0], compression="zlib")
    with tifffile.TiffFile(path, mode="r+") as file:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            file.pages[0].tags[tag].overwrite(30_000)
    bitmap = bytearray(cv2.imencode(".bmp", BGR)[1])
    struct.pack_into("<ii", bitmap, 18, 30_000, 30_000)
    (tmp_path / "a.bmp").write_bytes(bitmap)
    for name in ("a.tif", "a.bmp"):
        with pytest.raises(RetinexError, match="above the limit"):
            read_image(tmp_path / name)
