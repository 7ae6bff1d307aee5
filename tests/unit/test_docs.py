import re
import subprocess
import sys

import machines
import pytest
import yaml
from ansible_collections.hosttune.gpu.plugins.module_utils.base.common import VERSION
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.schema import VARIABLES
from ansible_collections.hosttune.gpu.plugins.modules import facts, plan
from ansible_collections.hosttune.gpu.plugins.plugin_utils.task.catalog import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "tests/lab/README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_generated_files_are_current():
    done = subprocess.run([sys.executable, ROOT / "scripts/generate-docs", "--check"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_one_version():
    assert f"version: {VERSION}\n" in (ROOT / "galaxy.yml").read_text()
    assert f'version = "{VERSION}"\n' in (ROOT / "pyproject.toml").read_text()


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    links = [(page, *link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text())]
    targets = [(page.name, page.parent / path if path else page, anchor) for page, path, anchor in links]
    assert (
        links
        and [link for link in targets if not link[1].exists() or (link[2] and link[2] not in anchors(link[1]))] == []
    )


def test_the_code_names_only_pages_that_exist():
    texts = [path.read_text() for path in (ROOT / "plugins").rglob("*.py")]
    named = {page for text in texts for page in re.findall(r"docs/[\w-]+\.md", text)}
    assert named and [page for page in named if not (ROOT / page).exists()] == []


def test_the_example_inventory_names_real_variables():
    text = "".join(path.read_text() for path in ROOT.glob("inventories/example/**/*.yml"))
    names = set(re.findall(r"\bhosttune_(\w+)", text))
    assert names and names <= set(VARIABLES)


@pytest.mark.parametrize(("name", "module"), [("facts", facts), ("plan", plan)])
def test_a_module_returns_the_keys_that_it_documents(tmp_path, name, module):
    returned = getattr(machines.spark(tmp_path), name)()
    documented = yaml.safe_load(module.RETURN)[name]["contains"]
    for key, entry in documented.items():
        assert returned[key] is None or entry["type"] in (type(returned[key]).__name__, "raw"), key
