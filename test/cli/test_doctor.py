import os

import pytest

from retinex_ros.transport import PROFILE_VARIABLES

from support import assert_refused, retinex

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def doctor(**variables):
    result = retinex("doctor", env=os.environ | NO_GPU | variables)
    lines = (line.split(maxsplit=2) for line in result.stdout.splitlines())
    return result.returncode, {subject: f"{level} {text}" for level, subject, text in lines}


def test_a_sound_computer_has_no_fault_even_without_a_profile():
    status, found = doctor(**dict.fromkeys(PROFILE_VARIABLES, ""))
    assert status == 0
    assert found["cpu"].startswith("ok a 640x480 frame in")
    assert found["cv_bridge"].startswith("ok")
    assert found["dds"].startswith("note no profile")
    assert "export FASTRTPS_DEFAULT_PROFILES_FILE=/" in found["dds"]


@pytest.mark.parametrize(
    ("file", "text", "subject", "words"),
    [
        (
            "onnxruntime_gpu-1.0.dist-info/METADATA",
            "Name: onnxruntime-gpu\nVersion: 1.0",
            "runtime",
            "pip uninstall -y",
        ),
        (
            "cv_bridge.py",
            "raise ImportError('_ARRAY_API not found')",
            "cv_bridge",
            '_ARRAY_API not found: pip install "numpy<2"',
        ),
        ("cv_bridge.py", "import os; os.abort()", "cv_bridge", "crashed with signal 6"),
        ("cv2.py", "raise ImportError('multiarray failed to import')", "libraries", "multiarray failed to import"),
    ],
)
def test_a_broken_install_is_a_fault_with_its_cure(tmp_path, file, text, subject, words):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text(text)
    status, found = doctor(PYTHONPATH=os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", str(tmp_path))]))
    assert status == 1
    assert found[subject].startswith("FAULT")
    assert words in found[subject]


def test_a_profile_that_does_not_exist_is_a_fault():
    status, found = doctor(FASTRTPS_DEFAULT_PROFILES_FILE="/absent.xml")
    assert (status, found["dds"].split(":")[0]) == (1, "FAULT the profile /absent.xml does not exist")


def test_an_unused_gpu_is_a_note_and_a_dead_driver_a_fault(unused_gpu):
    status, found = doctor(**unused_gpu)
    assert (status, found["gpu"]) == (0, "ok Orin, capability 8.7, CUDA up to 12.6")
    assert found["cuda"].startswith("note")
    assert 'pip install "onnxruntime-gpu[cuda,cudnn]<1.27"' in found["cuda"]
    status, found = doctor(**unused_gpu, DRIVER_ERROR="803")
    assert (status, found["cpu"][:2]) == (1, "ok")
    assert "driver did not start (CUDA error 803)" in found["gpu"]


def test_an_engine_cannot_be_prepared_without_tensorrt():
    assert_refused(retinex("prepare", "640x480", env=os.environ | NO_GPU), "provider tensorrt is unavailable")
