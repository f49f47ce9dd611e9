#!/usr/bin/env bash
# Installs ROS and the libraries in an image for one target: jetson, cuda or cpu.
set -euo pipefail
target=$1
here=$(dirname "$0")
export DEBIAN_FRONTEND=noninteractive PIP_NO_CACHE_DIR=1 PIP_BREAK_SYSTEM_PACKAGES=1
install_packages() { apt-get install -y --no-install-recommends "$@"; }

apt-get update
if [[ $target == jetson ]]; then
    # NVIDIA's OpenCV owns files that Ubuntu's needs, and cv_bridge is built against Ubuntu's.
    dpkg-query -W -f '${Package}\n' | sed -n '/opencv/p' | xargs --no-run-if-empty apt-get purge -y
    printf 'Package: *opencv*\nPin: origin repo.download.nvidia.com\nPin-Priority: -1\n' >/etc/apt/preferences.d/opencv
fi
if [[ $target == cuda ]]; then
    install_packages {libnvinfer10,libnvinfer-plugin10,libnvonnxparsers10}=10.9.0.34-1+cuda12.8
fi
if [[ -z ${ROS_DISTRO:-} ]]; then # NVIDIA's bases are Ubuntu 22.04 without ROS.
    ROS_DISTRO=humble
    install_packages ca-certificates curl
    curl -fsSL -o /tmp/ros.deb \
        https://github.com/ros-infrastructure/ros-apt-source/releases/download/1.2.0/ros2-apt-source_1.2.0.jammy_all.deb
    sha256sum --check <<<'767884cf4ed03116b9d64438930a832ed854147ae435279a7924dfdf60f94433 /tmp/ros.deb'
    install_packages /tmp/ros.deb
    apt-get update
fi
install_packages "ros-$ROS_DISTRO"-{ros-core,ros2launch,cv-bridge,std-srvs} python3-{colcon-common-extensions,opencv,pip,tqdm}
rm -rf /var/lib/apt/lists/* /tmp/ros.deb

"$here/runtime.sh" python3 "$target"
python3 -m pip install --constraint "$here/constraints.txt" av jinja2 mcap "pyvips[binary]" rosbags simplejpeg
if [[ ${TORCH:-false} == true ]]; then
    case $target in
    jetson)
        # Later builds can need cuDSS, which the base lacks. Export needs torch 2.9, so do that on another computer.
        apt-get update && install_packages libopenblas0
        python3 -m pip install --no-deps --index-url https://pypi.jetson-ai-lab.io/jp6/cu126 torch==2.8.0
        python3 -m pip install "numpy<2" torch==2.8.0
        ;;
    cuda) python3 -m pip install --index-url https://download.pytorch.org/whl/cu126 torch ;;
    cpu) python3 -m pip install --index-url https://download.pytorch.org/whl/cpu torch ;;
    esac
    python3 -m pip install "numpy<2" onnx onnxscript
fi
