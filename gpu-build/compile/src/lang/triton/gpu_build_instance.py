"""An instance of a kernel: its function, and the constants that the build script and the function's decorators give it."""

from __future__ import annotations

import hashlib
import inspect
import re
from typing import Any

from gpu_build_unknown import Unknown

Named = dict[str, Any]
# The compiler's options that an instance may name beside the kernel's parameters. A `maxnreg` of 0 is no limit.
OPTIONS = ("num_warps", "num_stages", "maxnreg")


class Mistake(Exception):
    """A fault in an instance, which says all there is to say."""


def unwrap(function: Any) -> Any:
    """The `jit` function inside `autotune` and `heuristics`, or None."""
    from triton.runtime import JITFunction, KernelInterface

    while isinstance(function, KernelInterface) and not isinstance(function, JITFunction):
        function = function.fn
    return function if isinstance(function, JITFunction) else None


def place_of(function: Any) -> tuple[Any, int]:
    """The file of a `jit` function, and the line of its `def`."""
    lines, first = inspect.getsourcelines(function.fn)
    skipped = next(index for index, line in enumerate(lines) if re.match(r"\s*def\s", line))
    return inspect.getsourcefile(function.fn), first + skipped


def decorators(function: Any, attribute: str) -> list[Any]:
    """That attribute of each decorator around the `jit` function: `configs` of `autotune`, `values` of `heuristics`."""
    found = []
    while function is not unwrap(function):
        if attribute in vars(function):
            found.append(getattr(function, attribute))
        function = function.fn
    return found


def instances(wanted: Named, module: object) -> list[Instance]:
    """The instances that one text of the build script stands for. That is one for each of the kernel's configs, if it
    `may_expand` and gives no value that they give."""
    name, _, rest = wanted["text"].partition("<")
    name = name.strip()
    decorated = getattr(module, name, None)
    function = unwrap(decorated)
    if function is None:
        known = ", ".join(name for name, value in vars(module).items() if unwrap(value)) or "none"
        raise Mistake(f"there is no `triton.jit` function `{name}`. The file has: {known}")
    try:
        scope = {"true": True, "false": False, **vars(module), "_call": lambda *some, **named: (some, named)}
        values, named = eval(f"_call({rest.rstrip().removesuffix('>')})", scope)
    except Exception as cause:
        raise Mistake(f"its arguments are not Python's: {cause}") from cause

    constexprs = [one.name for one in function.params if one.is_constexpr]
    if len(values) > len(constexprs):
        raise Mistake(f"it has {len(values)} values, and the constexpr parameters are ({', '.join(constexprs)})")
    given = dict(zip(constexprs, values))
    for key in named.keys() & given.keys():
        raise Mistake(f"`{key}` is given twice")
    given.update(named)
    configs = [config for each in decorators(decorated, "configs") for config in each]
    tuned = [constants_of(config) for config in configs if wanted["may_expand"]]
    if not tuned or any(one.keys() & given.keys() for one in tuned):
        tuned = [{}]
    if any("maxnreg" in one for one in tuned):
        tuned = [{"maxnreg": 0, **one} for one in tuned]
    heuristics = {key: rule for each in decorators(decorated, "values") for key, rule in each.items()}
    return [Instance(name, function, {**one, **given}, heuristics) for one in tuned]


def constants_of(config: Any) -> Named:
    if config.num_ctas != 1:
        raise Mistake(f"its config ({config}) has clusters, which are not built. Give `instances` the values to build")
    options = {name: getattr(config, name) for name in OPTIONS}
    return {**config.kwargs, **{name: value for name, value in options.items() if value is not None}}


class Arguments(dict[str, Any]):
    """What a rule of `triton.heuristics` is given. Only constants are known before a launch."""

    def __missing__(self, name: str) -> Any:
        raise Mistake(f"its rule in `triton.heuristics` reads `{name}`, which is known only at a launch")

    def get(self, name: str, _: object = None) -> Any:
        return self[name]


class Instance:
    def __init__(self, name: str, function: Any, given: Named, heuristics: Named) -> None:
        self.name = name
        self.function = function
        self.constants = self.complete(given, heuristics)

    def complete(self, given: Named, heuristics: Named) -> Named:
        """The constexpr parameters in their order, and then whatever else is named."""
        constexprs = [one for one in self.function.params if one.is_constexpr]
        defaults = {one.name: one.default for one in constexprs if one.has_default}
        for name, rule in heuristics.items():
            try:
                given[name] = given[name] if name in given else rule(Arguments({**defaults, **given}))
            except Mistake as cause:
                example = f"{self.name}<{name}={{True,False}}>"
                raise Mistake(f"`{name}` has no value, since {cause}. Give `instances` its values, as in `{example}`") from None
        given = {**defaults, **given}
        for name in given.keys() - {*self.function.arg_names, *OPTIONS}:
            raise Mistake(f"`{name}` is no parameter and none of {', '.join(OPTIONS)}")
        missing = [one.name for one in constexprs if one.name not in given]
        if missing:
            raise Mistake(f"`{missing[0]}` has no value. Give `instances` one for each of ({', '.join(missing)})")
        order = [*(one.name for one in constexprs), *self.function.arg_names, *OPTIONS]
        unwrapped = {name: value if isinstance(value, Unknown) else getattr(value, "value", value) for name, value in given.items()}
        return {name: unwrapped[name] for name in order if name in given}

    def texts(self) -> list[str]:
        """Each constant as Python prints it."""
        return [str(getattr(unwrap(value), "__name__", value)) for value in self.constants.values()]

    def parameters(self) -> list[str]:
        return [name for name in self.function.arg_names if name not in self.constants]

    def describe(self) -> Named:
        constexprs = {one.name for one in self.function.params if one.is_constexpr}
        file, line = place_of(self.function)
        return {
            "name": self.name,
            "file": file,
            "line": line,
            "docs": inspect.cleandoc(self.function.fn.__doc__ or ""),
            "parameters": self.parameters(),
            "constants": [
                {"name": name, "text": text, "is_constexpr": name in constexprs}
                for name, text in zip(self.constants, self.texts())
            ],
        }

    def source(self, wanted: Named) -> Any:
        names = self.function.arg_names
        types = dict(zip(self.parameters(), wanted["types"]))
        for parameter in self.function.params:
            # Triton's JIT gives a parameter the type of its annotation, whatever it is passed.
            annotated = parameter.annotation_type.replace("*k", "*")
            stated = types.get(parameter.name, annotated)
            if annotated and stated != annotated:
                raise Mistake(f"`{parameter.name}` is annotated as {annotated}, and its `signature` says {stated}")
        signature = {name: types.get(name, "constexpr") for name in names}
        constants = {name: value for name, value in self.constants.items() if name in names}
        hints = {
            (names.index(name),): [["tt.divisibility", divisor]]
            for name, divisor in zip(self.parameters(), wanted["divisors"])
            if divisor
        }
        self.function._repr = lambda _: wanted["symbol"]
        if getattr(self.function, "is_gluon", bool)():
            from triton.experimental.gluon._runtime import GluonASTSource

            return GluonASTSource(self.function, signature, constants, hints)
        from triton.compiler import ASTSource

        return ASTSource(self.function, signature, constants, hints)

    def options(self, shared: Named) -> Named:
        """As Triton's JIT would choose them."""
        from triton import knobs

        own = {name: self.constants[name] for name in OPTIONS if name in self.constants}
        own = {name: value for name, value in own.items() if value or name != "maxnreg"}
        return {**shared, **own, "debug": bool(self.function.debug or knobs.runtime.debug)}

    def digest(self, wanted: Named, target: Any, shared: Named) -> str:
        """Of all that Triton's later stages are given."""
        from triton._C.libtriton import get_cache_invalidating_env_vars, ir
        from triton.compiler import make_backend

        backend = make_backend(target)
        options = backend.parse_options(self.options(shared))
        context = ir.context()
        ir.load_dialects(context)
        backend.load_dialects(context)
        given = [options, backend.get_codegen_implementation(options), backend.get_module_map(), context]
        source = self.source(wanted)
        # Before Triton 3.5, it takes no target.
        has_target = "target" in inspect.signature(source.make_ir).parameters
        module = source.make_ir(*([target] if has_target else []), *given)
        text = f"{module}{options.hash()}{sorted(get_cache_invalidating_env_vars().items())}"
        return hashlib.sha256(text.encode()).hexdigest()
