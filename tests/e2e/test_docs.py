import re
import subprocess
import sys

import trackd
from harness import ROOT

PYTHON_REFERENCE = ROOT / "docs/reference/python.md"


def anchors(page):
    headings = re.findall("^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_the_readme_to_every_page():
    pages, from_readme = {ROOT / "README.md", *(ROOT / "docs").rglob("*.md")}, {ROOT / "README.md"}
    for page in pages:
        for path, anchor in re.findall(r"\]\(([^)#:\s]*)#?([\w-]*)\)", page.read_text()):
            target = (page.parent / path).resolve() if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (
                page,
                path,
                anchor,
            )
            if page.name == "README.md":
                from_readme.add(target)
    assert pages <= from_readme


def test_the_python_reference_is_up_to_date():
    command = [sys.executable, ROOT / "docs/tools/python_reference.py", "--print"]
    generated = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert PYTHON_REFERENCE.read_text() == generated, "run ./dev docs"


def test_the_python_reference_has_every_public_name_and_no_private_module():
    page = PYTHON_REFERENCE.read_text()
    names = {*trackd.__all__, *(f"measurements.{name}" for name in trackd.measurements.__all__)}
    assert names - set(re.findall(r"^### trackd\.(.*)", page, re.MULTILINE)) == {"measurements"}
    methods = {name for name in dir(trackd.Experiment) if name[0] != "_"} - {"id", "rank", "url"}
    assert methods == set(re.findall(r"^#### Experiment\.(.*)", page, re.MULTILINE))
    assert not re.findall(r"\._[a-z]\w*|\b_[a-z]\w*\.\w", page)
