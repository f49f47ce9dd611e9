"""The rules of docs/architecture.md: imports run one way, and each heavy library stays in its place."""

import ast

import pytest

from support import CHECKOUT

PACKAGE = CHECKOUT / "retinex_ros"
# Each may import only those before it.
ORDER = [
    *("errors", "config_field", "files", "image", "memory", "priority", "shipped", "transport"),
    *("inference", "simulation", "media", "pages", "live", "networks", "keyframes", "refine", "offline"),
    *("evaluation", "training", "ros", "nodes", "__init__", "doctor", "cli", "__main__"),
]
# The command imports torch only to say early that it is missing, and to choose a device and a seed.
HOMES = {
    "onnxruntime": {"inference"},
    "av": {"media", "simulation"},
    "rosbags": {"media"},
    "mcap": {"media"},
    "pyvips": {"media"},
    "torch": {"networks", "training", "refine", "cli"},
    "onnx": {"networks", "training"},
    "rclpy": {"ros", "nodes"},
}


def imported_by(path):
    """Also through `require`, which imports what may be missing."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") == "require":
            yield from (part.value for part in ast.walk(node.args[0]) if isinstance(part, ast.Constant))


@pytest.fixture(scope="module")
def imports():
    """Pairs of a package or top-level module, and the parts of a name that it imports."""
    return [
        (path.relative_to(PACKAGE).parts[0].removesuffix(".py"), name.split("."))
        for path in PACKAGE.rglob("*.py")
        for name in imported_by(path)
    ]


def test_imports_run_one_way(imports):
    edges = {(user, [*name, "__init__"][1]) for user, name in imports if name[0] == "retinex_ros"}
    assert ("live", "inference") in edges
    assert [(user, used) for user, used in edges if ORDER.index(used) > ORDER.index(user)] == []


def test_inference_knows_nothing_of_pictures(imports):
    assert [name for user, name in imports if user == "inference" and {"cv2", "image"} & set(name)] == []


@pytest.mark.parametrize("library", HOMES)
def test_a_heavy_library_stays_in_its_place(imports, library):
    users = {user for user, name in imports if name[0] == library}
    assert users
    assert users <= HOMES[library]
