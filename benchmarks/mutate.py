"""Mutation testing: change the trusted code in one place at a time, and see that its tests notice.

The mutants live in a temporary copy. The exit code is 1 if one survives that mutation_survivors.txt
does not explain, or if that file lists a mutant that no longer exists. Code that only prices work,
refuses it as too large, or words a message is left alone.
"""

import harness  # isort: skip

import ast
import compileall
import copy
import os
import random
import resource
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

# Loaded before forking, so that no mutant pays for them.
import flint  # noqa: F401
import hypothesis.strategies  # noqa: F401
import pytest

ROOT = Path(__file__).parents[1]
# Each module, and the tests that are likeliest to notice, in the folder that mirrors its own.
MODULES = {
    "errors": "kernel/test_expression.py",
    "expression": "kernel/test_expression.py",
    "sparse": "kernel/test_sparse.py",
    "algebra": "kernel/test_expression.py",
    "psd": "kernel/test_psd.py",
    "rules": "kernel/test_rules.py",
    "statement": "kernel/test_witnesses.py",
    "witnesses": "kernel/test_witnesses.py",
    "formulas": "kernel/test_formulas.py",
    "definitions": "kernel/test_definitions.py",
    "case_rules": "kernel/test_case_rules.py",
    "sentence": "kernel/test_sentence.py",
    "towers": "kernel/test_towers.py",
    "caps": "kernel/test_caps.py",
    "grammar": "checker/test_grammar.py",
    "derivations": "checker/test_evidence.py",
    "files": "checker/test_evidence.py",
    "formula_grammar": "checker/test_formula_grammar.py",
    "formula_files": "checker/test_formula_files.py",
    "recovery": "checker/test_recovery.py",
    "smtlib": "checker/test_smtlib.py",
    "smtlib_operators": "checker/test_smtlib.py",
    "smtlib_syntax": "checker/test_smtlib.py",
    **{
        f"indexed/{name}": "kernel/indexed/test_indexed_terms.py" for name in ("terms", "numbering", "normal")
    },
    **{
        f"indexed/{name}": "kernel/indexed/test_indexed_rules.py"
        for name in ("rules", "statement", "instances")
    },
    **{f"indexed/{name}": "checker/indexed/test_indexed_files.py" for name in ("grammar", "files")},
}
# The tests that a module's mutants meet next.
OTHERS = {
    "indexed/terms": ["kernel/indexed/test_indexed_rules.py", "checker/indexed/test_indexed_files.py"],
    "indexed/normal": ["kernel/indexed/test_indexed_rules.py"],
    "indexed/rules": ["checker/indexed/test_indexed_files.py"],
    "indexed/instances": ["kernel/indexed/test_indexed_terms.py"],
    "expression": ["kernel/test_sparse.py", "kernel/test_rules.py"],
    "algebra": ["kernel/test_sparse.py", "kernel/test_rules.py"],
    "rules": ["kernel/test_case_rules.py", "checker/test_traps.py"],
    "statement": ["kernel/test_case_rules.py"],
    "derivations": ["checker/test_formula_files.py", "checker/indexed/test_indexed_files.py"],
    "files": ["checker/test_formula_files.py"],
}
PRICING_CALLS = {
    "spend",
    "bound_bits",
    "_bound_matrix",
    "afford_expansion",
    "_indices",
    "_require_short",
    "_abridged",
}
PRICING_NAMES = {"depths", "indices", "cost", "more", "size", "length", "height", "bits", "depth"}
CPU_SECONDS = 10
MEMORY_BYTES = 2 * 10**9

SWAPS = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Add],
    ast.Div: [ast.Mult],
    ast.FloorDiv: [ast.Mult],
    ast.Pow: [ast.Mult],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.LtE],
    ast.Eq: [ast.NotEq, ast.GtE, ast.LtE],
    ast.NotEq: [ast.Eq],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
}
RENAMES = {"max": "min", "min": "max", "all": "any", "any": "all", "sum": "max", "ZERO": "ONE", "ONE": "ZERO"}


def is_exempt(node):
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant) or is_exempt(node.value)
    if isinstance(node, ast.Call | ast.FunctionDef):
        return (node.name if isinstance(node, ast.FunctionDef) else ast.unparse(node.func)) in PRICING_CALLS
    if isinstance(node, ast.If):
        return ast.unparse(node.body[0]).startswith(("raise TooLarge", "bound_bits"))
    if isinstance(node, ast.Assign | ast.AugAssign):
        name = ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)
        return name in PRICING_NAMES or name.startswith(("MAX_", "SHORT_", "LOOKUPS_"))
    return isinstance(node, ast.JoinedStr | ast.Import | ast.ImportFrom)


def changed(node, **fields):
    result = copy.copy(node)
    vars(result).update(fields)
    return result


def replacements(node):
    """What may stand in the node's place."""
    if isinstance(node, ast.BinOp | ast.BoolOp | ast.AugAssign):
        yield from (changed(node, op=swap()) for swap in SWAPS.get(type(node.op), []))
    if isinstance(node, ast.BinOp):
        yield from (node.left, node.right)
    elif isinstance(node, ast.BoolOp):
        yield from node.values
    elif isinstance(node, ast.UnaryOp):
        yield node.operand
    elif isinstance(node, ast.IfExp):
        yield from (node.body, node.orelse)
    elif isinstance(node, ast.If):
        yield from (changed(node, test=ast.Constant(truth)) for truth in (True, False))
    elif isinstance(node, ast.Compare):
        for i, operator in enumerate(node.ops):
            # Ordering two strings is no slip that anyone makes.
            is_text = isinstance(getattr(node.comparators[i], "value", None), str)
            for swap in SWAPS[type(operator)][: 1 if is_text else None]:
                yield changed(node, ops=[*node.ops[:i], swap(), *node.ops[i + 1 :]])
    elif isinstance(node, ast.Constant) and isinstance(node.value, int):
        values = [not node.value] if isinstance(node.value, bool) else [node.value + 1, node.value - 1]
        yield from map(ast.Constant, values)
    elif isinstance(node, ast.Name) and node.id in RENAMES and isinstance(node.ctx, ast.Load):
        yield changed(node, id=RENAMES[node.id])
    elif isinstance(node, ast.Call) and ast.unparse(node.func) == "_uses":
        yield from (changed(node, args=node.args[:i] + node.args[i + 1 :]) for i in range(len(node.args)))
    elif isinstance(node, ast.Expr | ast.Raise | ast.AugAssign):
        yield ast.Pass()
    elif isinstance(node, ast.Continue):
        yield from (ast.Break(), ast.Pass())
    elif isinstance(node, ast.For):
        yield changed(node, body=[*node.body, ast.Break()])


def variants(node, place="", parent=None):
    """Each copy of the node with one change in it, and a description of that change."""
    if is_exempt(node):
        return
    place = getattr(node, "name", place) if isinstance(node, ast.FunctionDef | ast.ClassDef) else place
    for other in replacements(node):
        before, after = (ast.unparse(ast.fix_missing_locations(n)).splitlines() for n in (node, other))
        change = f"{before[0]} -> {'one turn' if isinstance(node, ast.For) else after[0]}"
        context = f" in {ast.unparse(parent)}" if isinstance(node, ast.Constant | ast.Name) else ""
        yield other, f"{place}: {change}{context}"
    for field, value in ast.iter_fields(node):
        if field in ("annotation", "returns", "decorator_list"):
            continue
        for i, child in enumerate(value if isinstance(value, list) else [value]):
            for other, description in variants(child, place, node) if isinstance(child, ast.AST) else ():
                new = [*value[:i], other, *value[i + 1 :]] if isinstance(value, list) else other
                yield changed(node, **{field: new}), description


def source(module):
    return Path("sosproofs", MODULES[module]).with_name(f"{Path(module).name}.py")


def mutants(module):
    seen = Counter()
    for tree, description in variants(ast.parse((ROOT / source(module)).read_text("utf-8"))):
        seen[description] += 1
        repeat = f" (#{seen[description]})" if seen[description] > 1 else ""
        yield module, f"{module}.{description}{repeat}", tree


def passes(folder, tests):
    """Whether the tests pass against the copy. Running out of time or memory is a failure."""
    if pid := os.fork():
        return os.waitpid(pid, 0)[1] == 0
    code = 1
    try:
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        os.chdir(folder)
        sys.path[:0] = [str(folder), str(folder / "tests")]
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        import conftest  # noqa: F401
        from hypothesis import Phase, settings

        settings.register_profile("mutants", settings.default, phases=[Phase.generate])
        settings.load_profile("mutants")
        options = ["-x", "-q", "--tb=no", "--assert=plain", "--noconftest", "--import-mode=importlib"]
        code = pytest.main([*options, *(f"tests/{name}" for name in tests)])
    finally:
        os._exit(code)


def survives(folder, module, tree, others):
    path = folder / source(module)
    original = path.read_bytes()
    path.write_text(ast.unparse(ast.fix_missing_locations(tree)), encoding="utf-8")
    try:
        return passes(folder, [MODULES[module]]) and (not others or passes(folder, others))
    finally:
        path.write_bytes(original)


def main():
    parser = harness.command_line(__doc__)
    parser.add_argument("modules", nargs="*", help=f"some of {', '.join(MODULES)}; by default all")
    parser.add_argument("--sample", type=int, help="try only this many mutants")
    parser.add_argument(
        "--matching", nargs="+", default=[""], help="try only mutants described with one of these"
    )
    arguments = parser.parse_args()
    modules = arguments.modules or MODULES
    every = [mutant for module in modules for mutant in mutants(module)]
    chosen = [mutant for mutant in every if any(text in mutant[1] for text in arguments.matching)]
    if not chosen:
        sys.exit("no mutant matches")
    if arguments.sample:
        chosen = random.Random(arguments.seed).sample(chosen, arguments.sample)
    explained = set(Path(__file__).with_name("mutation_survivors.txt").read_text("utf-8").splitlines())
    listed = {line for line in explained if line.partition(".")[0] in modules}
    if stale := listed - {description for _, description, _ in every}:
        sys.exit("\n".join(["these are listed as survivors, but are not mutants:", *sorted(stale)]))
    # Two mutants of one length, written within a second, would otherwise share their cached bytecode.
    sys.dont_write_bytecode = True
    import sympy  # noqa: F401

    tally = Counter()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part in ("sosproofs", "tests"):
            shutil.copytree(ROOT / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
        compileall.compile_dir(folder, quiet=1)
        if not passes(folder, sorted({MODULES[module] for module, _, _ in chosen})):
            sys.exit("the tests fail before any change")
        for module, description, tree in chosen:
            if not survives(folder, module, tree, OTHERS.get(module)):
                tally["killed"] += 1
            elif description in explained:
                tally["survived harmlessly"] += 1
            else:
                tally["unexplained"] += 1
                print(description, flush=True)
    print(f"{len(chosen)} mutants: {', '.join(f'{count} {verdict}' for verdict, count in tally.items())}")
    sys.exit(bool(tally["unexplained"]))


if __name__ == "__main__":
    main()
