import json
import re

import cv2
import numpy as np
import onnx
import pytest
from skimage.metrics import structural_similarity

from retinex_ros.shipped import shipped

from recordings import write_camera_bag
from sequences import noisy, pan
from support import assert_refused, retinex_here


def summary_of(page):
    return json.loads(page.with_suffix(".json").read_text())["summary"]


def test_pairs_are_scored_as_the_libraries_score_them(pair_folders, tmp_path, enhance):
    (dark, lit), page = pair_folders, tmp_path / "new" / "report.html"
    result = retinex_here("evaluate", dark, page, "--reference", lit)
    assert result.returncode == 0
    pairs = [(enhance(cv2.imread(str(path))), cv2.imread(str(lit / path.name))) for path in dark.iterdir()]
    options = {"channel_axis": 2, "gaussian_weights": True, "use_sample_covariance": False, "data_range": 255}
    expected = {
        "psnr": [cv2.PSNR(*pair) for pair in pairs],
        "ssim": [structural_similarity(*pair, **options) for pair in pairs],
        "rmse": [np.sqrt(np.mean((picture - truth.astype(float)) ** 2)) for picture, truth in pairs],
    }
    for metric, values in expected.items():
        found = summary_of(page)[metric]
        assert list(found["mean"]) == ["raw", "gamma", "clahe", "retinex_ros"]
        assert found["mean"]["retinex_ros"] == pytest.approx(np.mean(values), abs=2e-4)
        assert found["deviation"]["retinex_ros"] == pytest.approx(np.std(values, ddof=1), abs=2e-4)
    assert f"{np.mean(expected['psnr']):.2f} ±" in result.stdout
    assert "give --iqa" in result.stdout
    assert set(re.findall(r'(?:src|href)="(\w*)', page.read_text())) == {"data"}
    assert_refused(retinex_here("evaluate", dark, page), "--force")


def test_a_bag_gets_the_figures_for_slam_with_a_peer_and_cgnet(tmp_path):
    signature = "(float[1, 3, h, w] x) => (float[1, 3, h, w] y)"
    peer = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 18]> peer {signature} {{ y = Sqrt(x) }}')
    onnx.save(peer, peer_path := tmp_path / "<i>$root$.onnx")
    bag = write_camera_bag(tmp_path / "bag", [cv2.resize(frame, (320, 240)) for frame in noisy(pan(4))])
    options = ["--against", peer_path, shipped("models/retinex.onnx"), "--cgnet", "--steps", 1]
    assert retinex_here("evaluate", bag, tmp_path / "out", *options).returncode == 0
    summary = summary_of(page := tmp_path / "out" / "report.html")
    assert [summary[metric]["frames"] for metric in ("clipped", "matches", "track_length", "flicker")] == [4, 3, 3, 2]
    matches, brightness = summary["matches"]["mean"], summary["brightness"]["mean"]
    assert matches["retinex.onnx"] == matches["retinex_ros"] > 100
    assert min(brightness["refined"], brightness[peer_path.name]) > 1.5 * brightness["raw"]
    assert "<i>" not in page.read_text()


def test_an_image_without_a_partner_is_named_and_the_rest_are_scored(tmp_path):
    frame = noisy(pan(1))[0]
    for name, image in {
        "in/a.png": frame[..., 0],
        "in/b.png": frame,
        "in/c.png": frame,
        "lit/a.jpg": frame,
        "lit/c.png": frame[1:],
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        cv2.imwrite(str(tmp_path / name), image)
    result = retinex_here("evaluate", tmp_path / "in", tmp_path / "r.html", "--reference", tmp_path / "lit")
    assert result.returncode == 1
    assert "b.png: it has no partners" in result.stderr
    assert "another size" in result.stderr
    assert summary_of(tmp_path / "r.html")["psnr"]["frames"] == 1
    assert_refused(retinex_here("evaluate", tmp_path / "in", tmp_path / "s.html", "--iqa", tmp_path), "no score's")
