"""A release has its own version, and says the same one everywhere."""

import re

import yaml
from ansible_collections.hosttune.gpu.plugins.module_utils.base.common import VERSION
from ansible_collections.hosttune.gpu.plugins.plugin_utils.task.catalog import ROOT


def test_the_collection_the_wheel_and_the_changelog_name_the_commands_version():
    assert yaml.safe_load((ROOT / "galaxy.yml").read_text())["version"] == VERSION
    assert re.findall(r'(?m)^version = "(.*)"', (ROOT / "pyproject.toml").read_text()) == [VERSION]
    restores = re.findall(r"(?m)^## (.*)", (ROOT / "CHANGELOG.md").read_text())
    assert restores[0] == VERSION and len(set(restores)) == len(restores)
