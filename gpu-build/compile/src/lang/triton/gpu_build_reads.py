"""Notes the variables, files and folders that the user's Python reads, and the modules that it looks for."""

from __future__ import annotations

import os
import sys
import sysconfig
import traceback
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


@cache
def is_package_folder(folder: Path) -> bool:
    return any(folder.glob("*.dist-info"))


def is_installed(path: Path) -> bool:
    return any(map(is_package_folder, path.parents))


@cache
def is_own(name: str) -> bool:
    path = Path(name)
    others = {HERE, STANDARD_LIBRARY}
    return path.is_absolute() and others.isdisjoint(path.parents) and not is_installed(path)


def is_asked_by_user() -> bool:
    """Whether the user's code made the call that is being noted, itself or through the standard library."""
    for frame, _ in traceback.walk_stack(sys._getframe(2)):
        name = frame.f_code.co_filename
        if "importlib" in name or name == __file__ or ("<" not in name and is_installed(Path(name))):
            return False
        if is_own(name):
            return True
    return False


class Reads:
    def __init__(self) -> None:
        # Triton reads this one as it is imported.
        self.variables: set[str] = {"TRITON_DEBUG"}
        self.files: set[str] = set()
        self.folders: set[str] = set()
        self.candidates: set[str] = set()
        self.is_noting = False
        environ_type: Any = type(os.environ)
        read_variable = environ_type.__getitem__

        def noting(environ: object, name: str) -> str:
            if is_asked_by_user():
                self.variables.add(os.fsdecode(name))
            return read_variable(environ, name)

        environ_type.__getitem__ = noting
        sys.addaudithook(self.audit)
        sys.meta_path.insert(0, self)
        # What Python read to start, and to import Triton, is none of the user's.
        if "GPU_BUILD_TRACE" in os.environ:
            os.truncate(os.environ["GPU_BUILD_TRACE"], 0)

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in ("open", "os.listdir", "os.scandir") or self.is_noting or isinstance(arguments[0], int):
            return
        self.is_noting = True
        path = os.path.abspath(os.fsdecode(arguments[0] or "."))
        if is_asked_by_user():
            if event != "open":
                self.folders.add(path)
            elif "r" in (arguments[1] or ""):
                self.files.add(path)
        self.is_noting = False

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        """Finds nothing, and notes the files that would answer this import."""
        stem = name.rpartition(".")[2]
        for folder in path or sys.path:
            self.candidates.update(os.path.join(folder, stem + end) for end in (".py", "/__init__.py"))

    def answer(self) -> dict[str, list[str]]:
        from triton import knobs

        self.is_noting = True
        groups = (knobs.compilation, knobs.language, knobs.nvidia, knobs.amd, knobs.runtime)
        modules = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
        named = self.files | {name for name in modules if isinstance(name, str) and name.endswith(".py")}
        files = sorted(filter(os.path.isfile, named))
        installed = {sys.prefix, sys.base_prefix} - {"/usr"}
        installed.update(folder for folder in sys.path if is_package_folder(Path(folder)))
        installed.add(str(STANDARD_LIBRARY))
        looked_for = (name for name in self.files | self.candidates if not name.startswith(tuple(installed)))
        return {
            "variables": sorted(self.variables),
            "settings": sorted(knob.key for group in groups for knob in group.knob_descriptors.values()),
            "own_files": [name for name in files if is_own(name)],
            "installed_files": [name for name in files if is_installed(Path(name))],
            "installed_folders": sorted(installed),
            "listed_folders": sorted(filter(is_own, self.folders)),
            "absent_files": sorted(name for name in looked_for if is_own(name) and not os.path.exists(name)),
        }
