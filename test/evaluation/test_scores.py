import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.io import savemat

from retinex_ros import RetinexError
from retinex_ros.evaluation.ceiq import equalised
from retinex_ros.evaluation.comparison import Scored, in_clips
from retinex_ros.evaluation.feature_tracking import FeatureTracker
from retinex_ros.evaluation.niqe_brisque import fit_aggd
from retinex_ros.evaluation.no_reference import load_scorers
from retinex_ros.evaluation.summary import columns_of, verdicts

from sequences import exposed, noisy, pan
from support import SHARED, needs_shared, noise


@needs_shared
@pytest.mark.parametrize(
    ("image", "niqe", "brisque"), [("low/1", 6.436, 16.825), ("low/748", 5.629, 19.426), ("high/22", 3.529, 9.574)]
)
def test_niqe_is_basicsrs_and_brisque_is_opencvs(image, niqe, brisque):
    scorers, notes = load_scorers(SHARED / "iqa")
    grey = cv2.cvtColor(cv2.imread(str(SHARED / f"lol/eval15/{image}.png")), cv2.COLOR_BGR2GRAY)
    assert (scorers["niqe"](grey), scorers["brisque"](grey)) == pytest.approx((niqe, brisque), abs=0.02)
    assert math.isnan(scorers["niqe"](grey[:90]))
    assert math.isnan(scorers["niqe"](0 * grey))
    assert "CEIQ is left out" in notes[0]


@pytest.mark.parametrize(("draw", "shape"), [("normal", 2), ("laplace", 1)])
def test_the_fitted_shape_is_the_distributions_own(draw, shape):
    assert fit_aggd(getattr(np.random.default_rng(0), draw)(size=(1, 300, 300))).shape == pytest.approx(shape, abs=0.05)


def test_ceiq_is_a_regression_on_the_entropy_among_others(tmp_path):
    svr = {"SVs": sparse.csc_matrix(np.eye(5)), "sv_coef": np.array([[0.0], [1], [0], [0], [0]]), "rho": -1.0}
    savemat(tmp_path / "model.mat", {"model": svr})
    levels = np.unique(equalised(np.arange(256, dtype=np.uint8).reshape(16, 16)))
    assert len(levels) == 64
    assert load_scorers(tmp_path)[0]["ceiq"](np.tile(levels, (64, 1))) == pytest.approx(6 + 1)
    (tmp_path / "model.mat").write_text("no")
    with pytest.raises(RetinexError, match="CEIQ's parameters"):
        load_scorers(tmp_path)


def last_scores(frames):
    motion = FeatureTracker()
    return [motion.scores(cv2.resize(frame[..., 1], (320, 240))) for frame in frames][-1]


@pytest.mark.parametrize("speed", [0, 3])
def test_features_are_followed_through_a_scene(speed):
    scores = last_scores(noisy(pan(5, speed=speed), sigma=1))
    assert scores["matches"] > 100
    assert 3 < scores["track_length"] <= 5
    assert scores["flicker"] < 0.5


@pytest.mark.parametrize("top", [1, 256])
def test_noise_and_blackness_have_no_matches(top):
    assert last_scores([noise(120, 160, 3, top=top, seed=seed) for seed in range(3)])["matches"] == 0


def test_flicker_is_a_pulse_and_not_a_fade():
    fade, pulse = ([exposed(gain * pan(1)[0], 0) for gain in gains] for gains in ((0.8, 1, 1.2), (0.8, 1, 0.8)))
    assert (last_scores(fade)["flicker"], last_scores(pulse)["flicker"]) == pytest.approx((0, 20), abs=0.5)


@given(length=st.integers(1, 3000), most=st.integers(1, 700), known=st.booleans())
def test_clips_keep_to_the_limit_and_leave_a_short_sequence_whole(length, most, known):
    numbers = [number for number, _ in in_clips(range(length), length if known else None, most)]
    assert len(numbers) == length if length <= most else 0.9 * most <= len(numbers) <= most


def test_a_loss_is_stated_and_the_friedman_test_ranks_each_frame():
    def frame(index):
        return {
            name: {"psnr": index + rank, "clipped": rank, "flicker": 0}
            for rank, name in enumerate(("raw", "gamma", "retinex_ros"))
        }

    columns = columns_of([Scored("", frame(index)) for index in range(5)])
    assert [kind for kind, _ in verdicts(columns)] == ["win", "tie", "loss"]
    assert verdicts(columns)[2][1] == "Clipped, %: retinex_ros (2.00) is behind raw (0.00), gamma (1.00)"
    # Five equal rankings of three give a chi-squared of 10, with two degrees of freedom.
    assert (columns["psnr"].friedman, columns["flicker"].friedman) == (pytest.approx(math.exp(-5)), None)
