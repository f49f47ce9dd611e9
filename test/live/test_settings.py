from dataclasses import asdict

import pytest
import yaml

from retinex_ros import RetinexError, Settings
from retinex_ros.nodes.enhance.settings import EnhanceSettings
from retinex_ros.shipped import shipped


@pytest.mark.parametrize(
    "bad",
    [{"strength": 1.5}, {"strength": float("nan")}, {"strength": "1"}, {"threads": True}, {"provider": "gpu"}],
)
def test_a_bad_value_is_refused_by_name(bad):
    with pytest.raises(RetinexError, match=f"^{next(iter(bad))} must be"):
        Settings(**bad)


def test_the_yaml_holds_every_default():
    parameters = yaml.safe_load(shipped("config/enhance.yaml").read_text())["/**"]["ros__parameters"]
    assert parameters == asdict(EnhanceSettings())
