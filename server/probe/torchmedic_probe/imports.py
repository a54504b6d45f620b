"""Acts just after a module is imported. Every Python process loads this file, so it imports nothing new."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


def start_with_torch() -> None:
    def install() -> None:
        from .install import install

        install()

    def start() -> None:
        try:
            from .guard import guarded
        except ImportError:
            print("torchmedic inspect: the probe's files are gone; the program runs on", file=sys.stderr)
            return
        guarded(install)()

    after_import("torch", start)


def after_import(name: str, action: "Callable[[], None]") -> None:
    if name in sys.modules:
        action()
    else:
        sys.meta_path.insert(0, _Finder(name, action))


class _Finder:
    """Lets the other finders find one module, and adds a step to its loading."""

    def __init__(self, name: str, action: "Callable[[], None]") -> None:
        self.name = name
        self.action = action
        self.is_done = False

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "ModuleSpec | None":
        if name != self.name or self.is_done:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                self.follow(spec.loader)
                return spec
        return None

    def follow(self, loader: "Any") -> None:
        if not hasattr(loader, "exec_module") or not hasattr(loader, "__dict__"):
            return
        load = loader.exec_module

        def exec_module(module: "ModuleType") -> None:
            try:
                load(module)
            except BaseException as error:
                error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
                raise
            # One loader may serve many modules.
            if module.__name__ == self.name and not self.is_done:
                self.is_done = True
                self.action()

        loader.exec_module = exec_module
