# `make demo`, `make benchmark` and `make test` each set up .venv first, and `make gpu` sets up .venv-gpu.
# PYTHON=... chooses the interpreter.

BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

ifdef ROS_DISTRO
# A sourced ROS works only with the Python that it was built for, and with that Python's system packages.
CANDIDATES := /usr/bin/python3 python3
SUITABLE := import rclpy, ensurepip
ADVICE := Found no Python that has both venv and the sourced ROS's rclpy. On Ubuntu: sudo apt install python3-venv
VENV_OPTIONS := --system-site-packages
else
CANDIDATES := python3 python3.12 python3.11 python3.10
SUITABLE := import sys, ensurepip; assert (3, 10) <= sys.version_info[:2] <= (3, 12)
ADVICE := Found no Python 3.10 to 3.12 with venv. On Ubuntu 22.04 or 24.04: sudo apt install python3-venv. \
	Elsewhere: uv python install 3.12
ROS_WHEELS := 'ros-jazzy-rclpy[fastrtps]' ros-jazzy-sensor-msgs ros-jazzy-diagnostic-msgs ros-jazzy-std-srvs cv-bridge
endif

# Named after the ROS in use, so that .venv is made afresh when that changes.
VENV := .venv/.for-$(or $(ROS_DISTRO),wheels)

ifneq ($(wildcard /etc/nv_tegra_release),)
GPU_RUNTIME := jetson
else ifneq ($(shell command -v nvidia-smi),)
GPU_RUNTIME := cuda 'onnxruntime-gpu[cuda,cudnn]'
else
GPU_RUNTIME := cpu
endif

.PHONY: demo benchmark test gpu

demo: $(VENV)-demo
	$(BIN)/python -m retinex_ros.nodes.demo

benchmark: $(VENV)-demo
	$(BIN)/python -m retinex_ros.nodes.benchmark

# Pytest's autoloading is off because a sourced ROS brings plugins that current pytest rejects.
test: $(VENV)-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(BIN)/pytest -p xdist --numprocesses 2 --dist loadgroup

# PEER=model.onnx adds a peer to the benchmark.
gpu: .venv-gpu/.ready
	.venv-gpu/bin/pytest --confcutdir test/gpu test/gpu
	.venv-gpu/bin/retinex benchmark --size 1280x720 1920x1080 3840x2160 $(PEER:%=--against %)

# A second environment, because the two builds of ONNX Runtime cannot share one. A sourced ROS stays out of it.
gpu .venv-gpu/.ready: export PYTHONPATH :=
.venv-gpu/.ready: setup.py constraints.txt docker/runtime.sh
	$(or $(PYTHON),python3) -m venv --clear .venv-gpu
	@touch .venv-gpu/COLCON_IGNORE
	.venv-gpu/bin/python -m pip install --quiet --upgrade pip
	.venv-gpu/bin/python -m pip install --quiet --constraint constraints.txt --editable . pytest
	docker/runtime.sh .venv-gpu/bin/python $(GPU_RUNTIME)
	@touch $@

$(VENV):
	@for python in $(or $(PYTHON),$(CANDIDATES)); do \
		if "$$python" -c '$(SUITABLE)' 2>/dev/null; then exec "$$python" -m venv --clear $(VENV_OPTIONS) .venv; fi; \
	done; echo "$(ADVICE)" >&2; exit 1
	@touch .venv/COLCON_IGNORE $@

$(VENV)-demo: $(VENV) setup.py constraints.txt
	$(PIP) --upgrade pip
	$(PIP) --editable '.[cpu]' $(ROS_WHEELS)
	@touch $@

$(VENV)-test: $(VENV)-demo
	$(PIP) --editable '.[cpu,evaluate,train,test]'
	@touch $@
