from glob import glob

from setuptools import find_packages, setup

NAME = "retinex_ros"
# Installed inside the package too, where Python finds them without ROS's index.
DATA_FOLDERS = ("models", "config")

setup(
    name=NAME,
    version="0.5.0",
    description="Real-time low-light enhancement for robot cameras",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=[*find_packages(include=[NAME, f"{NAME}.*"]), *(f"{NAME}.{folder}" for folder in DATA_FOLDERS)],
    package_dir={f"{NAME}.{folder}": folder for folder in DATA_FOLDERS},
    package_data={NAME: ["py.typed", "templates/*"], **{f"{NAME}.{folder}": ["*"] for folder in DATA_FOLDERS}},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        # `colcon build --symlink-install` sees these folders only because they are listed here.
        *((f"share/{NAME}/{folder}", glob(f"{folder}/*")) for folder in DATA_FOLDERS),
    ],
    install_requires=[
        "av>=17.1",
        "jinja2",
        "mcap",
        "numpy",
        "opencv-python-headless",
        "pyvips[binary]>=3",
        "rosbags>=0.11",
        "simplejpeg",
        "tqdm",
    ],
    extras_require={
        "cpu": ["onnxruntime"],
        "gpu": ["onnxruntime-gpu"],
        "evaluate": ["matplotlib>=3.7", "scikit-image"],
        "refine": ["torch>=2.4"],
        "train": ["torch>=2.9", "onnx", "onnxscript"],
        "test": [
            "colcon-bash",
            "colcon-core",
            "colcon-ros",
            "hypothesis",
            "mypy",
            "pytest",
            "pytest-xdist",
            "pyyaml",
            "ruff",
            "tifffile",
            "types-tqdm",
            "wheel",
        ],
    },
    entry_points={
        "console_scripts": [
            "retinex = retinex_ros.cli.main:main",
            "enhance_node = retinex_ros.nodes.scripts:enhance_node",
            "keyframe_node = retinex_ros.nodes.scripts:keyframe_node",
            "refine_node = retinex_ros.nodes.scripts:refine_node",
            "camera_node = retinex_ros.nodes.scripts:camera_node",
        ]
    },
)
