"""Reads what a public header declares. It knows only the C++ that those headers use."""

import re
from dataclasses import dataclass, field

OWN_USE = re.compile(r"// For pixfuse's own use.*?(?=\n\n|\n\};)", re.S)
NOISE = re.compile(r"//.*|^#.*|\[\[\w+\]\]|PIXFUSE_HOST_DEVICE|__extension__|^\s*requires .*", re.M)
TEMPLATE = re.compile(r"template <[^<>]*>")


@dataclass
class Declared:
    """Each `spelled` item is written as the reference writes it, with its defaults."""

    spelled: set[str] = field(default_factory=set)
    names: set[str] = field(default_factory=set)


def closing(text, start):
    """The index of the bracket that closes the one at `start`."""
    depth = 0
    for index in range(start, len(text)):
        depth += (text[index] in "({") - (text[index] in ")}")
        if depth == 0:
            return index
    raise ValueError(f"no bracket closes {text[start : start + 40]}")


def without_type_arguments(text):
    count = 1
    while count:
        text, count = re.subn(r"(?<!operator)(?<!<)<[^<>=;]*>", "", text)
    return text


def is_function(head):
    return "operator" in head or "(" in without_type_arguments(head).split("=")[0]


def statements(text):
    """Each declaration of a scope, and its body or None."""
    start = index = 0
    while index < len(text):
        head = " ".join(text[start:index].split())
        end = closing(text, index) if text[index] in "({" else index
        has_body = text[index] == "{" and (re.match(r"namespace|struct|class|enum", head) or is_function(head))
        if has_body or text[index] == ";":
            if head:
                yield head, text[index + 1 : end] if has_body else None
            start = end + 1
        index = end + 1


def variable(declaration):
    """A parameter, a field or a constant: its name, and its default if a reader would want it."""
    left, _, default = (part.strip() for part in declaration.partition("="))
    name = re.findall(r"\w+", without_type_arguments(left).split("{")[0])[-1] + ("..." if "..." in left else "")
    return f"{name} = {default}" if default and not re.search(r'std::|\[\]|^"\d', default) else name


def add_function(head, owner, found):
    if re.search(r"= (default|delete)$|^friend|~\w+\(", head):
        return
    if symbol := re.search(r"operator([^\s(]+)", head):
        found.names |= set() if owner else {symbol[1]}
        return
    head = without_type_arguments(head)
    match = re.search(r"(operator\(\)|\w+)\(", head)
    listed = head[match.end() : closing(head, match.end() - 1)]
    parameters = [variable(part) for part in listed.split(",") if part.strip()]
    # Copies and conversions of a class need no row.
    if match[1] != owner or (parameters != ["other"] and owner != "Pixels"):
        found.spelled.add(f"{match[1]}({', '.join(parameters)})")


def add_scope(text, found, owner=None):
    """Adds what a namespace or a class declares, and returns its variables."""
    variables = []
    for head, body in statements(text):
        kind = re.match(r"(namespace|struct|enum class|class|using|concept) ([\w:]+)", head)
        if kind is None and is_function(head):
            add_function(head, owner, found)
        elif kind is None:
            variables += (
                [variable(part) for part in without_type_arguments(head).split(",")] if owner else [variable(head)]
            )
        elif kind[1] == "namespace":
            found.spelled.update(add_scope(body, found) if kind[2] == "pixfuse" else [])
        elif kind[1] in ("using", "concept"):
            found.names |= set() if owner else {kind[2]}
        elif kind[1] == "enum class":
            found.names |= {kind[2], *re.findall(r"[a-z]\w*", body)}
        elif body is not None:
            public = body.split("private:")[0].split("public:")[-1]
            fields = add_scope(public, found, kind[2])
            is_aggregate = kind[1] == "struct" and fields and not re.search(rf"\b{kind[2]}\([\w\s,&]*\) :", public)
            found.names |= {kind[2], *(name.split(" =")[0] for name in fields)}
            found.spelled |= {f"{kind[2]}{{{', '.join(fields)}}}"} if is_aggregate else set()
    return variables


def declared_in(header):
    found = Declared()
    text = TEMPLATE.sub("", NOISE.sub("", OWN_USE.sub("", header.read_text())))
    add_scope(re.sub(r"static_assert\(.*", "", text), found)
    return found
