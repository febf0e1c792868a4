"""The Python package's folders depend on each other in one direction."""

import ast
import graphlib

from harness import ROOT

SOURCE = ROOT / "client" / "python"


def imports_by_module():
    """Includes imports inside functions and those that are only for type checkers."""
    files = {".".join(f.relative_to(SOURCE).with_suffix("").parts): f for f in SOURCE.rglob("*.py")}
    imports = {module: set() for module in files}
    for module, file in files.items():
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom):
                named = {node.module, *(f"{node.module}.{name.name}" for name in node.names)}
                imports[module] |= named & files.keys()
    return imports


def test_no_modules_import_each_other_in_a_circle():
    imports = imports_by_module()
    order = list(graphlib.TopologicalSorter(imports).static_order())
    assert order.index("trackd._reading.html") < order.index("trackd._reading.experiment")


def test_a_folder_imports_only_from_those_before_it():
    folders = ["_params", "_reading", "_writing", "_recorders", "integrations"]
    level = {
        module: folders.index(folder)
        for module in imports_by_module()
        if (folder := module.split(".")[1]) in folders
    }
    assert set(level.values()) == set(range(len(folders)))
    for module, imported in imports_by_module().items():
        if module in level:
            assert not [other for other in imported if level.get(other, -1) > level[module]], module
