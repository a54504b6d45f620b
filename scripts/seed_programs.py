"""The programs of a project, and which of their code may run, judged by spelling alone.

`seed_projects.py` uses this to pass over sites where an edit would be no mistake. It shares nothing with the
analysis in `check`: a name stands for every definition that is spelled so.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from seed_pitfalls import BACKWARD, LOOPS, Script

DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
# The methods that run once their class is named.
IMPLICIT = r"__|forward$"
# What a whole model is called, or a table of them.
MODELS = r"model|net|cnn|rnn|classifier|clf|decoder|student|learner|arch"
LAYERS = r"[\w.]*(linear|fc|head|classifier|decoder|proj|pool)\w*"
# What a model is called when its output goes to another model, and not to a loss.
PARTS = r"[^(]*(backbone|encoder|extractor|generator|fpn)"


def word(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")


def methods(definition: ast.AST) -> list[ast.FunctionDef]:
    body = definition.body if isinstance(definition, ast.ClassDef) else []
    return [node for node in body if isinstance(node, ast.FunctionDef)]


def is_module(definition: ast.AST | None) -> bool:
    return definition is not None and any(method.name == "forward" for method in methods(definition))


class Program:
    """A script, and the files that it imports."""

    def __init__(self, scripts: dict[Path, Script]) -> None:
        self.scripts = scripts
        self.script_of = {node: script for script in scripts.values() for node in script.parents}
        self.aliases = {
            node.asname or node.name: node.name.split(".")[-1]
            for node in self.script_of
            if isinstance(node, ast.alias)
        }
        self.globals: dict[str, list[ast.AST]] = defaultdict(list)
        self.methods: dict[str, list[ast.AST]] = defaultdict(list)
        for node in self.script_of:
            if isinstance(node, DEFINITIONS):
                is_method = isinstance(self.parent(node), ast.ClassDef)
                (self.methods if is_method else self.globals)[node.name].append(node)

    def parent(self, node: ast.AST) -> ast.AST:
        return self.script_of[node].parents[node]

    def scope(self, node: ast.AST) -> ast.AST:
        return self.script_of[node].scope(node)

    def named_by(self, node: ast.AST) -> list[ast.AST]:
        """The definitions that an expression may stand for."""
        if isinstance(node, ast.Name):
            return self.globals.get(node.id) or self.globals.get(self.aliases.get(node.id, ""), [])
        if isinstance(node, ast.Attribute) and node.attr == "__dict__":
            return self.members(node.value)
        if isinstance(node, ast.Attribute) and not re.match(IMPLICIT, node.attr):
            return (self.globals if word(node.value) in self.aliases else self.methods).get(node.attr, [])
        if isinstance(node, ast.Call) and word(node.func) == "getattr":
            return [] if isinstance(node.args[1], ast.Constant) else self.members(node.args[0])
        return []

    def members(self, module: ast.AST) -> list[ast.AST]:
        name = self.aliases.get(word(module))
        files = [script for path, script in self.scripts.items() if name in (path.stem, path.parent.name)]
        return [node for script in files for node in script.tree.body if isinstance(node, DEFINITIONS)]

    def reach(self, regions: Iterable[ast.AST]) -> set[ast.AST]:
        """The nodes of these regions, and of every definition that they name."""
        reached: set[ast.AST] = set()
        pending = list(regions)
        while pending:
            node = pending.pop()
            if node in reached:
                continue
            reached.add(node)
            pending += self.named_by(node)
            for child in ast.iter_child_nodes(node):
                is_named_method = child in methods(node) and not re.match(IMPLICIT, vars(child)["name"])
                if not is_named_method:
                    pending.append(child)
        return reached

    @cached_property
    def live(self) -> set[ast.AST]:
        main, *others = self.scripts.values()
        imported = [it for script in others for it in script.tree.body if not is_script_part(it)]
        return self.reach(it for it in [*main.tree.body, *imported] if not isinstance(it, DEFINITIONS))

    def calls(self, pattern: str, among: set[ast.AST] | None = None) -> list[ast.Call]:
        """The calls that are spelled so, among these nodes or else among all that may run."""
        found = [call for script in self.scripts.values() for call in script.calls(pattern)]
        return [call for call in found if call in (self.live if among is None else among)]

    @cached_property
    def training_loops(self) -> list[set[ast.AST]]:
        """What each loop with a backward pass may run."""
        loops = [node for node in self.live if isinstance(node, LOOPS)]
        reaches = [self.reach(loop.body) for loop in loops]
        return [nodes for nodes in reaches if self.calls(BACKWARD, nodes)]

    @cached_property
    def mentions(self) -> dict[ast.AST, list[ast.AST]]:
        """For each definition, the expressions that may run and name it."""
        found = defaultdict(list)
        for node in self.live:
            for definition in self.named_by(node):
                found[definition].append(node)
        return found

    @cached_property
    def models(self) -> list[ast.ClassDef]:
        """The modules with layers that are made, and not as a part of another."""
        classes = [node for node in self.live if isinstance(node, ast.ClassDef) and is_module(node)]
        found = [it for it in classes if "Loss" not in it.name and self.has_layers(it) and self.is_whole(it)]
        return sorted(found, key=lambda model: model.lineno)

    def has_layers(self, module: ast.ClassDef) -> bool:
        layers = r"\S*(Linear|Conv\dd|Embedding|Parameter|models\.\w+|from_pretrained)\(.*"
        return bool(self.calls(layers, self.reach([module])))

    def uses(self, module: ast.ClassDef) -> list[ast.AST]:
        """The expressions that name a module, or a function that returns it."""
        makers: list[ast.AST] = [module]
        uses = []
        for maker in makers:
            for use in self.mentions.get(maker, []):
                owner = self.script_of[use].around(use, DEFINITIONS)
                is_base = isinstance(self.parent(use), ast.ClassDef)
                if is_base or use in ast.walk(module):
                    continue
                uses.append(use)
                returned = self.script_of[use].find(ast.Return, ".*", owner) if owner else []
                results = {node for value in returned for node in ast.walk(value)}
                is_factory = use in results or set(self.targets(use)).intersection(map(word, results))
                if owner is not None and is_factory and owner not in makers:
                    makers.append(owner)
        return uses

    def is_whole(self, module: ast.ClassDef) -> bool:
        uses = self.uses(module)
        is_model = any(re.search(MODELS, name, re.IGNORECASE) for use in uses for name in self.targets(use))
        return is_model and not any(self.is_part(use) for use in uses)

    def feeds_a_layer(self, model: ast.ClassDef) -> bool:
        """Whether the model only gives features: they go to something named as a layer, or have no graph."""
        names = {name for use in self.uses(model) for name in self.targets(use)}
        calls = self.calls(rf"(self\.)?({'|'.join(sorted(names))})\(.*")
        runs = [run for run in calls if not is_module(self.script_of[run].around(run, ast.ClassDef))]
        for run in runs:
            script = self.script_of[run]
            for output in self.targets(run)[:1]:
                if script.find(ast.Call, rf"{LAYERS}\({output}\b.*", script.scope(run)):
                    return True
        return bool(runs) and all(self.is_without_gradients(run) for run in runs)

    def is_without_gradients(self, node: ast.AST) -> bool:
        block = self.script_of[node].around(node, ast.With)
        return isinstance(block, ast.With) and "no_grad" in ast.unparse(block.items[0])

    def targets(self, node: ast.AST) -> list[str]:
        """The last words of what the assignment around a node sets."""
        assignment = self.script_of[node].around(node, ast.Assign)
        targets = assignment.targets if isinstance(assignment, ast.Assign) else []
        return [name for it in targets for part in getattr(it, "elts", [it]) if (name := word(part))]

    def is_part(self, use: ast.AST) -> bool:
        """Whether what this expression names or makes goes into another module."""
        script, parent = self.script_of[use], self.parent(use)
        if is_module(script.around(use, ast.ClassDef)):
            return True
        if not isinstance(parent, ast.Call):
            return False
        if use in parent.args:
            return word(parent.func) not in ("isinstance", "partial", "sorted", "callable")
        values: list[ast.AST] = [parent]
        if isinstance(assignment := self.parent(parent), ast.Assign):
            if re.match(PARTS, script.code[assignment], re.IGNORECASE):
                return True
            values += assignment.targets
        spellings = {ast.unparse(value) for value in values}
        for call in script.find(ast.Call, ".*", script.scope(use)):
            if word(call.func) == "append" or any(map(is_module, self.named_by(call.func))):
                arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
                if spellings.intersection(map(ast.unparse, arguments)):
                    return True
        return False


def is_script_part(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and "__name__" in ast.unparse(statement.test)


def imported(path: Path, scripts: dict[Path, Script]) -> Iterator[Path]:
    for node in ast.walk(scripts[path].tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            base = getattr(node, "module", None) or ""
            level = getattr(node, "level", 0)
            for name in [base, *(f"{base}.{alias.name}" for alias in node.names)]:
                folders = [path.parents[level - 1]] if level else path.parents
                stems = [folder.joinpath(*name.split(".")) for folder in folders if name or level]
                candidates = [it for stem in stems for it in (stem / "__init__.py", Path(f"{stem}.py"))]
                yield from [it for it in candidates if it in scripts][:1]


def programs(scripts: dict[Path, Script]) -> list[Program]:
    """Each file that nothing imports, with all that it imports, if they train."""
    imports = {path: list(imported(path, scripts)) for path in scripts}
    found = []
    for main in sorted(set(scripts).difference(*imports.values())):
        files = [main]
        for file in files:
            files += [other for other in dict.fromkeys(imports[file]) if other not in files]
        if any(scripts[file].has(BACKWARD) for file in files):
            found.append(Program({file: scripts[file] for file in files}))
    return found
