"""The package as users install it: by pip and by colcon, from a copy of the checkout."""

import importlib.util
import os
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest

from retinex_ros import Enhancer, Settings

from recordings import FRAMES, write_bag
from sequences import noisy, pan
from support import CHECKOUT, decode, message_of, noise, play, stamped

FRAME = noise(48, 64, 3)
PIP = (sys.executable, "-m", "pip", "--quiet")
OFFLINE = ("--no-deps", "--no-index", "--no-build-isolation")
# A None in sys.modules makes that import fail.
WITHOUT_ROS_OR_TORCH = """
import sys
sys.modules.update(dict.fromkeys(["rclpy", "cv_bridge", "sensor_msgs", "torch", "onnx"]))
from retinex_ros.cli.main import main
from retinex_ros.shipped import shipped
print(*(shipped(name).resolve(strict=True) for name in ["models/retinex.pt", "config/fastdds.xml"]), sep="\\n")
sys.exit(main(["enhance", "in.png", "out.png"]))
"""


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def copy_checkout(target):
    litter = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "install", "log", "runs")
    return shutil.copytree(CHECKOUT, target, ignore=litter)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_pip_installs_a_package_that_enhances_without_ros_or_torch(tmp_path, enhance, origin):
    source, site = copy_checkout(tmp_path / "source"), tmp_path / "site"
    if origin == "wheel":
        run(*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, source)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        git = ("git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
        for step in (["init", "-q"], ["add", "."], ["commit", "-q", "--no-gpg-sign", "-m", "Test"]):
            run(*git, *step)
        requirement = f"git+{source.as_uri()}"
    run(*PIP, "install", *OFFLINE, "--target", site, requirement)
    shutil.rmtree(source)

    cv2.imwrite(str(tmp_path / "in.png"), FRAME)
    found = run(sys.executable, "-c", WITHOUT_ROS_OR_TORCH, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)})
    assert [line.startswith(str(site)) for line in found.splitlines()] == [True, True]
    np.testing.assert_array_equal(cv2.imread(str(tmp_path / "out.png")), enhance(FRAME))


@pytest.fixture(scope="module", params=[(), ("--symlink-install",)], ids=["copied", "symlinked"])
def workspace(request, tmp_path_factory):
    """A built colcon workspace, and the environment that sourcing it gives."""
    root = tmp_path_factory.mktemp("workspace")
    copy_checkout(root / "src" / "retinex_ros")
    run(sys.executable, "-m", "colcon", "build", *request.param, cwd=root)
    variables = run("bash", "-c", "source install/setup.bash && env -0", cwd=root).split("\0")
    return root, dict(variable.split("=", 1) for variable in variables if variable)


def test_the_node_that_colcon_installed_enhances_over_dds(rig, workspace, enhance):
    root, environment = workspace
    prefix = root / "install" / "retinex_ros"
    where = "from retinex_ros.shipped import shipped; print(shipped('models/retinex.onnx').resolve(strict=True))"
    assert run(sys.executable, "-c", where, cwd=root, env=environment).startswith(str(root))
    assert (prefix / "share/retinex_ros/launch/enhance.launch.py").is_file()

    defaults = prefix / "share/retinex_ros/config/enhance.yaml"
    rig.start(prefix / "lib/retinex_ros/enhance_node", "--params-file", defaults, env=environment)
    answer = rig.exchange(rig.camera(), message_of(FRAME), rig.listen("enhanced/image"))
    np.testing.assert_array_equal(decode(answer), enhance(FRAME))


@pytest.mark.skipif(not importlib.util.find_spec("ros2launch"), reason="`ros2 launch` needs a sourced ROS")
class TestLaunch:
    @staticmethod
    def launch(rig, workspace, *arguments, file="enhance.launch.py"):
        command = ["ros2", "launch", "retinex_ros", file, *arguments]
        return rig.run(command, cwd=workspace[0], env=workspace[1])

    def test_the_defaults_work(self, rig, workspace, enhance):
        launch = self.launch(rig, workspace, f"namespace:={rig.namespace}")
        answer = rig.exchange(rig.camera(), message_of(FRAME), rig.listen("enhanced/image"))
        np.testing.assert_array_equal(decode(answer), enhance(FRAME))
        assert launch.stop() == 0
        assert "finished cleanly" in launch.log

    @pytest.mark.parametrize("key", ["/**", "/**/enhance_node", "enhance_node", "/enhance_node"])
    def test_arguments_override_the_users_file_only_where_given(self, rig, workspace, tmp_path, key):
        mine = tmp_path / "my camera.yaml"
        mine.write_text(f"{key}:\n  ros__parameters: {{input: {rig.namespace}/eye, output: unused, max_gain: 2}}")
        self.launch(rig, workspace, f"params_file:={mine}", f"output:={rig.namespace}/bright", "provider:=cpu")
        answer = rig.exchange(rig.camera("eye"), message_of(FRAME), rig.listen("bright"))
        np.testing.assert_array_equal(decode(answer), Enhancer(Settings(max_gain=2)).enhance(FRAME))

    def test_keyframes_are_picked_and_refined(self, rig, workspace, tmp_path):
        common = [f"namespace:={rig.namespace}", f"keyframe_store:={tmp_path / 'robot'}"]
        launches = [
            self.launch(rig, workspace, *common, "keyframes:=true", "input:=eye"),
            self.launch(rig, workspace, *common, f"refined_store:={tmp_path / 'record'}", file="refine.launch.py"),
        ]
        received, camera = rig.listen("refined/image"), rig.camera("eye")
        rig.wait_until(lambda: camera.get_subscription_count() == 2)
        images = stamped(map(message_of, noisy(pan(30))))
        play(rig, camera, images, watching="refined/image")
        rig.wait_until(lambda: received)
        assert received[0].header in [image.header for image in images]
        assert [len(list(tmp_path.glob(f"{store}/*/original.png"))) for store in ("robot", "record")] == [1, 1]
        assert [(launch.stop(), launch.log.count("finished cleanly")) for launch in launches] == [(0, 2), (0, 1)]

    def test_a_missing_params_file_stops_the_launch(self, rig, workspace):
        launch = self.launch(rig, workspace, "params_file:=absent.yaml")
        assert launch.wait() != 0
        assert "absent.yaml" in launch.log

    def test_the_demo_runs_without_rviz(self, rig, workspace):
        launch, received = (
            self.launch(rig, workspace, "rviz:=false", file="demo.launch.py"),
            rig.listen("/enhanced/image"),
        )
        rig.wait_until(lambda: len(received) >= 5)
        assert decode(received[-1]).mean() > 60
        assert launch.stop() == 0
        assert launch.log.count("finished cleanly") == 2

    @pytest.mark.parametrize("topic", [[], ["input:=/rear/image/compressed"]])
    def test_a_bag_is_replayed_through_the_node(self, rig, workspace, tmp_path, enhance, topic):
        received = rig.listen("enhanced/image")
        arguments = [f"bag:={write_bag(tmp_path)}", f"namespace:={rig.namespace}", "loop:=true", *topic]
        self.launch(rig, workspace, *arguments, file="replay.launch.py")
        rig.wait_until(lambda: len(received) > len(FRAMES) and received[-1].header.stamp.nanosec == 0)
        np.testing.assert_array_equal(decode(received[-1]), enhance(FRAMES[0]))

    def test_a_replay_ends_with_its_bag(self, rig, workspace, tmp_path):
        launch = self.launch(rig, workspace, f"bag:={write_bag(tmp_path)}", file="replay.launch.py")
        assert launch.wait() == 0
        assert launch.log.count("finished cleanly") == 2
