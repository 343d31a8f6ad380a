"""docs/reference/python-reference.md has every public name with its defaults, and nothing that has gone."""

import ast
import re
from pathlib import Path

import pixfuse as px

PACKAGE = Path(px.__file__).parent
PAGE = (Path(__file__).parents[2] / "docs/reference/python-reference.md").read_text()
ROWS = [
    line for line in PAGE.split("\n## Pointwise\n")[1].split("\n## Exceptions\n")[0].splitlines() if line[:3] == "| `"
]
LISTED = {name for row in ROWS for name in re.findall(r"`(.*?)`", row.split(" | ")[0])}
ABBREVIATED = {"**regions": ["regions", "box_format", "box_image"], "...": ["dtype", "out", "layout", "stream"]}


def signature(name, function):
    """As the reference spells it."""
    arguments = ast.parse(ast.unparse(function)).body[0].args
    for argument in ast.walk(arguments):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    parts = [part for part in ast.unparse(arguments).replace("'", '"').split(", ") if part not in ("self", "")]
    positional = {argument.arg for argument in arguments.args}
    for short, keywords in ABBREVIATED.items():
        spelled = [f"{keyword}=None" for keyword in keywords if keyword not in positional]
        if len(spelled) >= 3 and set(spelled) <= set(parts):
            parts = [part for part in parts if part not in spelled] + [short]
    return f"{name}({', '.join(parts)})".replace("*, ...", "...")


def entries_of(node):
    """Each entry that a definition needs, with the function behind it, if any."""
    if isinstance(node, ast.FunctionDef):
        yield signature(node.name, node), node
        return
    methods = {method.name: method for method in node.body if isinstance(method, ast.FunctionDef)}
    if "NamedTuple" in map(ast.unparse, node.bases):
        fields = [field.target.id for field in node.body if isinstance(field, ast.AnnAssign)]
        yield f"{node.name}({', '.join(fields)})", None
    elif "__init__" in methods:
        yield signature(node.name, methods["__init__"]), None
    for name, method in methods.items():
        if not name.startswith("_"):
            is_property = "property" in map(ast.unparse, method.decorator_list)
            yield f"{node.name}.{name}" if is_property else signature(f"{node.name}.{name}", method), None


def public_entries():
    """From the sources and the stub, so that Ray need not be installed."""
    modules = {path.name: ast.parse(path.read_text()).body for path in PACKAGE.glob("*.py*") if path.suffix != ".pyc"}
    lists = (node for body in modules.values() for node in body if ast.unparse(node).startswith("__all__ ="))
    public = {name for node in lists for name in ast.literal_eval(node.value)}
    definitions = [node for body in modules.values() for node in body if getattr(node, "name", None) in public]
    assert {node.name for node in definitions} == public
    return dict(entry for node in definitions for entry in entries_of(node))


def test_the_reference_lists_exactly_the_public_signatures():
    entries = {*public_entries(), "Expr", "__version__"}
    assert sorted(entries - LISTED) == []
    assert sorted(LISTED - entries) == []


def test_the_reference_has_every_word_that_an_argument_can_be():
    functions = filter(None, public_entries().values())
    literals = re.findall(r"Literal\[(.*?)\]", "".join(ast.unparse(function.args) for function in functions))
    words = set(re.findall(r"'(\w+)'", "".join(literals)))
    assert len(words) > 30
    assert sorted(word for word in words if f'"{word}"' not in PAGE) == []
