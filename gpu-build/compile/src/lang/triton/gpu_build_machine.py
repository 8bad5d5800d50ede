"""Answers a file's questions to Triton's driver and to PyTorch, for the target that is being built.

The GPU of the machine that builds is never asked. PyTorch is used if it is installed, and otherwise has a stand-in.
"""

from __future__ import annotations

import importlib.util
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from gpu_build_reads import is_own
from gpu_build_unknown import NO_GPU, NO_TORCH, Unknown

# The shared memory that a block may have, in KB, by compute capability.
SHARED_MEMORY = {80: 163, 86: 99, 87: 163, 89: 99, 90: 227, 100: 227, 103: 227, 110: 227, 120: 99, 121: 99}
DTYPE = re.compile(r"(u?int|b?float|complex)\d+(_e\w+)?|bool")
DTYPE_ALIASES = {"half": "float16", "float": "float32", "double": "float64", "int": "int32", "long": "int64"}


def gpu_target(name: str) -> Any:
    """Triton's form of a target such as `sm_90a` or `gfx942`."""
    from triton.backends.compiler import GPUTarget

    if name.startswith("sm_"):
        return GPUTarget("cuda", int(name.removeprefix("sm_").rstrip("af")), 32)
    if name.partition(":")[0].endswith("-generic"):
        raise ValueError(f"Triton has no generic targets such as {name}. Give its module `archs` with processors")
    name = name.partition(":")[0]
    return GPUTarget("hip", name, 64 if len(name) < len("gfx1000") else 32)


class Properties(dict[str, Any]):
    def __missing__(self, name: str) -> Unknown:
        return Unknown(name, NO_GPU)

    def get(self, name: str, _: object = None) -> Any:
        return self[name]


class Machine:
    """Stands in for Triton's driver, and has PyTorch's questions answered in the same way."""

    def __init__(self) -> None:
        from triton.runtime import driver

        self.name = ""
        self.was_asked = False
        self.utils = self
        driver.set_active(self)
        sys.meta_path.insert(1, TorchFinder(self))

    def __getattr__(self, name: str) -> Any:
        return getattr(Unknown("the driver", NO_GPU), name)

    def get_current_target(self) -> Any:
        self.was_asked = True
        return gpu_target(self.name)

    def get_current_device(self) -> int:
        return 0

    def get_active_torch_device(self) -> Any:
        return importlib.import_module("torch").device("cuda", 0)

    def get_device_properties(self, _: object = None) -> Properties:
        target = self.get_current_target()
        known = Properties(warpSize=target.warp_size)
        if target.arch in SHARED_MEMORY:
            known.update(max_shared_mem=SHARED_MEMORY[target.arch] * 1024, max_num_regs=65536)
        return known

    def capability(self, _: object = None) -> tuple[int, int]:
        arch = self.get_current_target().arch
        # PyTorch takes an AMD GPU's from its name, so that gfx942 has (9, 4).
        return divmod(arch, 10) if isinstance(arch, int) else (int(arch[3:-2]), int(arch[-2], 16))

    def torch_properties(self, _: object = None) -> Unknown:
        major, minor = self.capability()
        warp_size = self.get_current_target().warp_size
        return Unknown("the GPU's properties", NO_GPU, major=major, minor=minor, warp_size=warp_size)

    def torch_answers(self) -> dict[str, Callable[..., object]]:
        """The functions of `torch.cuda` that are answered here."""
        return {
            "is_available": lambda: True,
            "is_bf16_supported": lambda **_: True,
            "current_device": self.get_current_device,
            "device_count": Unknown("the number of GPUs", NO_GPU),
            "get_device_name": Unknown("the GPU's name", NO_GPU),
            "get_device_capability": lambda device=None: self.capability(),
            "get_device_properties": lambda device=None: self.torch_properties(),
        }

    def torch_version(self, name: str, installed: object) -> object:
        """The value of `torch.version.cuda` or `torch.version.hip`, by which files tell the vendors apart."""
        if name != self.get_current_target().backend:
            return None
        return installed or Present(f"torch.version.{name}", NO_TORCH)


class Present(Unknown):
    """An unknown value that is known to be true, and not None."""

    def __bool__(self) -> bool:  # type: ignore[override]
        return True


@dataclass(frozen=True)
class Device:
    """Stands in for `torch.device`."""

    type: str
    index: int | None = None

    @staticmethod
    def parse(text: object, index: int | None = None) -> Device:
        kind, _, number = ("cuda", "", str(text)) if isinstance(text, int) else str(text).partition(":")
        return Device(kind, int(number) if number else index)

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"


class DeviceType(Unknown):
    """`torch.device` is both called, and used in annotations."""

    __call__ = staticmethod(Device.parse)  # type: ignore[assignment]


@dataclass(frozen=True)
class Dtype:
    """Stands in for `torch.float16` and its like, which files compare and use as keys."""

    name: str

    def __getattr__(self, name: str) -> Any:
        return getattr(Unknown(str(self), NO_TORCH), name)

    def __str__(self) -> str:
        return f"torch.{self.name}"


class StandIn(ModuleType):
    """One of PyTorch's modules, where that is not installed."""

    def __getattr__(self, name: str) -> Any:
        dtype = DTYPE_ALIASES.get(name, name)
        if self.__name__ == "torch" and DTYPE.fullmatch(dtype):
            return Dtype(dtype)
        if name.startswith("__") and name != "__version__":
            raise AttributeError(name)
        return vars(self).setdefault(name, Unknown(f"{self.__name__}.{name}", NO_TORCH))


class TorchFinder:
    """Imports PyTorch or its stand-in, and makes it answer for the machine's target."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.has_stand_in = importlib.util.find_spec("torch") is None

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "torch" else None
        if spec and spec.loader:
            self.has_stand_in = False
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_redirect(module: ModuleType) -> None:
                execute(module)
                self.redirect(module)

            loader.exec_module = execute_and_redirect
            return spec
        if self.has_stand_in and name.partition(".")[0] == "torch":
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return StandIn(spec.name)

    def exec_module(self, module: Any) -> None:
        if module.__name__ == "torch":
            module.device = DeviceType("torch.device", NO_TORCH)
            importlib.import_module("torch.cuda")
            importlib.import_module("torch.version")
            vars(module.version).update(cuda=None, hip=None)
            self.redirect(module)

    def redirect(self, torch: Any) -> None:
        """Only the user's code gets these answers. PyTorch's own would go on to use the GPU."""
        machine = self.machine

        def is_from_user() -> bool:
            return self.has_stand_in or is_own(sys._getframe(2).f_code.co_filename)

        def function(real: Callable[..., object], answer: Callable[..., object]) -> Callable[..., object]:
            return lambda *some, **named: (answer if is_from_user() else real)(*some, **named)

        def version(name: str) -> property:
            real = getattr(torch.version, name, None)
            return property(lambda _: machine.torch_version(name, real) if is_from_user() else real)

        if hasattr(torch, "cuda") and hasattr(torch, "version"):
            for name, answer in machine.torch_answers().items():
                setattr(torch.cuda, name, function(getattr(torch.cuda, name, answer), answer))
            members = {name: version(name) for name in ("cuda", "hip")}
            torch.version.__class__ = type("Version", (type(torch.version),), members)
