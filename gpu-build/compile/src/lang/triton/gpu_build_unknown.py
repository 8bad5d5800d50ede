"""Values that only PyTorch or a real GPU could give. A file may pass them around, and must not depend on them."""

from __future__ import annotations

import sys
from typing import Any, NoReturn

from gpu_build_reads import is_own


class Unanswered(BaseException):
    """The file depends on an unknown value. It is no `Exception`, so that no handler of the file's hides it."""


class Inherits(type):
    """A class whose base is unknown has unknown attributes too, as `Function.apply` is."""

    def __getattr__(cls, name: str) -> Unknown:
        return Unknown(cls.__name__, NO_TORCH).__getattr__(name)


NO_TORCH = 'PyTorch is not installed. Install it, or move this under `if __name__ == "__main__"`'
NO_GPU = "the kernels are built for every GPU of a target. Pass it as an argument, or write it as a constant"


class Unknown:
    def __init__(self, name: str, reason: str, **known: object) -> None:
        vars(self).update(known, _name=name, _reason=reason)

    def refuse(self, *_: object) -> NoReturn:
        raise Unanswered(f"this depends on `{self._name}`, and {self._reason}")

    def derived(self, *_: object, **_named: object) -> Unknown:
        return Unknown(self._name, self._reason)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return vars(self).setdefault(name, Unknown(f"{self._name}.{name}", self._reason))

    def __eq__(self, other: object) -> bool:
        # Python's own `typing` compares what annotations hold.
        if self is not other and is_own(sys._getframe(1).f_code.co_filename):
            self.refuse()
        return self is other

    def __mro_entries__(self, _: object) -> tuple[type]:
        return (Inherits("Unknown", (), {}),)

    def __exit__(self, *_: object) -> None:
        return None

    def __repr__(self) -> str:
        return self._name

    __hash__ = object.__hash__
    __call__ = __getitem__ = __enter__ = __neg__ = derived
    __bool__ = __int__ = __index__ = __float__ = __len__ = __iter__ = __contains__ = refuse
    __lt__ = __le__ = __gt__ = __ge__ = refuse
    __str__ = __format__ = refuse


for operator in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "matmul"):
    setattr(Unknown, f"__{operator}__", Unknown.derived)
    setattr(Unknown, f"__r{operator}__", Unknown.derived)
