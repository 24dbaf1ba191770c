"""No two places in the product report a cause in the same words, so that a message leads to one cause."""

import ast
import re
from collections import defaultdict

from tests.support import ROOT

# What reports a cause, and the place of the cause among its arguments. Subclasses are found in the source.
REPORTERS = {"SlipwayError": 0, "SettingError": 1, "Invalid": 0, "NotYet": 0, "Never": 0, "Form": 1}
REPORTERS |= {"error": 2, "warning": 2, "Problem": 3}
KEYWORDS = ("cause", "message", "saw")


def templates(node, scope):
    """The texts that an expression can give, with {} for whatever is filled in."""
    match node:
        case ast.Constant(value=str(text)):
            return [text]
        case ast.JoinedStr(values=parts):
            return ["".join(part.value if isinstance(part, ast.Constant) else "{}" for part in parts)]
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return [start + end for start in templates(left, scope) for end in templates(right, scope)]
        case ast.IfExp(body=body, orelse=other):
            return templates(body, scope) + templates(other, scope)
        case ast.Name(id=name):
            earlier = [value for value in scope[name] if value.end_lineno < node.lineno]
            return templates(max(earlier, key=lambda value: value.lineno), scope) if earlier else ["{}"]
    return ["{}"]


def assignments(tree):
    scope = defaultdict(list)
    for node in ast.walk(tree):
        for target in node.targets if isinstance(node, ast.Assign) else ():
            both = isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple)
            for name, value in zip(target.elts, node.value.elts, strict=False) if both else [(target, node.value)]:
                if isinstance(name, ast.Name):
                    scope[name.id].append(value)
    return scope


def scopes(tree):
    """Each call, with the names that its function and its module assign."""
    constants = assignments(ast.Module([node for node in tree.body if isinstance(node, ast.Assign)], []))
    for top in tree.body:
        for block in top.body if isinstance(top, ast.ClassDef) else [top]:
            scope = constants | assignments(block)
            yield from ((node, scope) for node in ast.walk(block) if isinstance(node, ast.Call))


def causes(sources):
    """Where each template is reported."""
    trees, reporters, places = {name: ast.parse(text) for name, text in sources.items()}, dict(REPORTERS), {}
    for node in (node for tree in trees.values() for node in tree.body if isinstance(node, ast.ClassDef)):
        for base in {ast.unparse(base) for base in node.bases} & reporters.keys():
            reporters.setdefault(node.name, reporters[base])
    for name, tree in trees.items():
        for call, scope in scopes(tree):
            index = reporters.get(getattr(call.func, "id", None) or getattr(call.func, "attr", None))
            if index is None:
                continue
            for cause in [*call.args[index : index + 1], *(it.value for it in call.keywords if it.arg in KEYWORDS)]:
                for template in templates(cause, scope):
                    # With fewer words than these, the cause is in what is filled in.
                    if len(re.findall(r"[A-Za-z']{2,}", template)) >= 3:
                        places.setdefault(template.lower().rstrip("."), set()).add(f"{name}:{call.lineno}")
    return places


def shared(places):
    return {template: sorted(where) for template, where in places.items() if len(where) > 1}


def test_no_two_causes_share_a_message():
    files = [*(ROOT / "slipway").rglob("*.py"), *(ROOT / "components").rglob("*.py")]
    places = causes({str(file.resolve().relative_to(ROOT.resolve())): file.read_text() for file in files})
    assert len(places) > 200
    assert not shared(places), "\n".join(f"{where}: {template}" for template, where in shared(places).items())


def test_the_check_sees_through_names_and_values():
    one = 'def f(host):\n    cause = f"{host} does not answer."\n    raise SettingError("hosts", cause, "Mend it.")\n'
    other = 'class Silent(Never): ...\ndef g(it):\n    return Silent(f"{it.name} does not answer", "Wait.")\n'
    assert shared(causes({"a": one, "b": other})) == {"{} does not answer": ["a:3", "b:3"]}
