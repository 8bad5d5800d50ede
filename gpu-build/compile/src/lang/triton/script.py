"""Has Triton describe, translate or compile the instances that `request.json`, beside this file, lists.

An instance is the `text` that the build script gave, such as `clip<256, num_warps=8>`. To be translated or
compiled, it also has a `symbol`, and the `types` and `divisors` of its run-time parameters.

`answer.json` gets an entry for each in `instances`, or else an `error`, and the files and variables that were
read. `code` gets each instance's PTX or AMD object, one after another. Translating runs Triton's front end
alone, and gives `digests`: for each target, that of each instance's first IR and options.
"""

import hashlib
import importlib
import importlib.util
import inspect
import json
import os
import re
import subprocess
import sys
import traceback
import warnings
from pathlib import Path

from gpu_build_reads import HERE, Reads, is_own

# The compiler's options that an instance may name beside the kernel's parameters.
OPTIONS = ("num_warps", "num_stages")
TENSOR_MEMORY_COLUMNS = 512


class Mistake(Exception):
    """A fault in an instance, which says all there is to say."""


def load(source: Path, folders: list) -> object:
    """Imports the file as Python would: as part of its package, if it is in one."""
    root = source.parent
    while (root / "__init__.py").exists():
        root = root.parent
    sys.path[:1] = [str(root), *map(os.path.abspath, folders)]
    # Python takes a compiled file for current if its source has the same size and second.
    sys.pycache_prefix = str(HERE)
    if root != source.parent:
        parts = source.relative_to(root).with_suffix("").parts
        return importlib.import_module(".".join(part for part in parts if part != "__init__"))
    name = source.stem if source.stem.isidentifier() and source.stem not in sys.modules else "kernels_"
    spec = importlib.util.spec_from_file_location(name, source)
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def unwrap(function: object) -> object:
    """The `jit` function inside `autotune` and `heuristics`, or None."""
    from triton.runtime import JITFunction, KernelInterface

    while isinstance(function, KernelInterface) and not isinstance(function, JITFunction):
        function = function.fn
    return function if isinstance(function, JITFunction) else None


def place_of(function: object) -> tuple:
    """The file of a `jit` function, and the line of its `def`."""
    lines, first = inspect.getsourcelines(function.fn)
    decorators = next(index for index, line in enumerate(lines) if re.match(r"\s*def\s", line))
    return inspect.getsourcefile(function.fn), first + decorators


class Instance:
    def __init__(self, text: str, module: object) -> None:
        name, _, rest = text.partition("<")
        self.name = name.strip()
        self.function = unwrap(getattr(module, self.name, None))
        if self.function is None:
            known = ", ".join(name for name, value in vars(module).items() if unwrap(value)) or "none"
            raise Mistake(f"there is no `triton.jit` function `{self.name}`. The file has: {known}")
        try:
            scope = {"true": True, "false": False, **vars(module), "_call": lambda *some, **named: (some, named)}
            values, named = eval(f"_call({rest.rstrip().removesuffix('>')})", scope)
        except Exception as cause:
            raise Mistake(f"its arguments are not Python's: {cause}") from None
        self.constants = self.bind(values, named)

    def bind(self, values: tuple, named: dict) -> dict:
        """The constexpr parameters in their order, and then whatever else is named."""
        constexprs = [one for one in self.function.params if one.is_constexpr]
        names = ", ".join(one.name for one in constexprs)
        if len(values) > len(constexprs):
            raise Mistake(f"it has {len(values)} values, and the constexpr parameters are ({names})")
        given = dict(zip((one.name for one in constexprs), values))
        for name, value in named.items():
            if name in given or name not in (*self.function.arg_names, *OPTIONS):
                raise Mistake(f"`{name}` is given twice, or is no parameter and none of {', '.join(OPTIONS)}")
            given[name] = value
        for one in constexprs:
            if one.name not in given and not one.has_default:
                raise Mistake(f"`{one.name}` has no value. Give `instances` one for each of ({names})")
            given.setdefault(one.name, one.default)
        order = [*(one.name for one in constexprs), *self.function.arg_names, *OPTIONS]
        return {name: getattr(given[name], "value", given[name]) for name in order if name in given}

    def parameters(self) -> list:
        return [name for name in self.function.arg_names if name not in self.constants]

    def describe(self) -> dict:
        constexprs = {one.name for one in self.function.params if one.is_constexpr}
        file, line = place_of(self.function)
        return {
            "name": self.name,
            "file": file,
            "line": line,
            "docs": inspect.cleandoc(self.function.fn.__doc__ or ""),
            "parameters": self.parameters(),
            "constants": [
                {"name": name, "text": str(getattr(unwrap(value), "__name__", value)), "is_constexpr": name in constexprs}
                for name, value in self.constants.items()
            ],
        }

    def source(self, wanted: dict) -> object:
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

    def options(self, shared: dict) -> dict:
        """As Triton's JIT would choose them."""
        from triton import knobs

        own = {name: self.constants[name] for name in OPTIONS if name in self.constants}
        return {**shared, **own, "debug": bool(self.function.debug or knobs.runtime.debug)}

    def digest(self, wanted: dict, target: object, shared: dict) -> str:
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


class Nvidia:
    """gpu-build assembles all instances at once. So Triton's own run of ptxas is skipped, and its options are noted."""

    def __init__(self, name: str) -> None:
        import triton
        from triton.backends.compiler import GPUTarget
        from triton.backends.nvidia import compiler

        if release(triton.__version__) < [3, 5]:
            # It refuses CUDA 13, which takes the PTX of the release that Triton comes with.
            ptx_version = compiler.ptx_get_version
            compiler.ptx_get_version = lambda cuda: ptx_version("12.8" if release(cuda) >= [13] else cuda)
        self.target = GPUTarget("cuda", int(name.removeprefix("sm_").rstrip("af")), 32)
        self.ptxas_options: list = []
        self.run = subprocess.run
        subprocess.run = self.run_unless_ptxas

    def run_unless_ptxas(self, command: list, **named: object) -> object:
        if command[0] != os.environ["TRITON_PTXAS_PATH"] or command[-2] != "-o":
            return self.run(command, **named)
        self.ptxas_options = [one for one in command[1:-3] if one != "-v" and not one.startswith("--gpu-name")]
        Path(command[-1]).touch()
        return subprocess.CompletedProcess(command, 0)

    def code(self, compiled: object) -> bytes:
        return compiled.asm["ptx"].encode()


class Amd:
    """gpu-build links all instances at once, so Triton stops at the object."""

    ptxas_options: list = []

    def __init__(self, name: str) -> None:
        from triton.backends.amd import compiler
        from triton.backends.compiler import GPUTarget

        self.target = GPUTarget("hip", name, 64 if len(name) < len("gfx1000") else 32)
        assemble = getattr(compiler, "assemble_amdgcn", None) or compiler.amd.assemble_amdgcn
        compiler.HIPBackend.make_hsaco = staticmethod(lambda text, _, options: assemble(text, options.arch, ""))

    def code(self, compiled: object) -> bytes:
        return compiled.asm["hsaco"]


def compile_one(instance: Instance, wanted: dict, vendor: object, options: dict, code: object) -> dict:
    import triton

    digest = instance.digest(wanted, vendor.target, options)
    compiled = triton.compile(instance.source(wanted), vendor.target, instance.options(options))
    facts = compiled.metadata
    if (getattr(facts, "tmem_size", 0) or 0) > TENSOR_MEMORY_COLUMNS:
        raise Mistake(f"it needs {facts.tmem_size} columns of tensor memory, of {TENSOR_MEMORY_COLUMNS}. Use smaller tiles")
    return {
        "digest": digest,
        "bytes": code.write(vendor.code(compiled)),
        "threads": facts.num_warps * vendor.target.warp_size,
        "shared": facts.shared,
        "scratch": getattr(facts, "global_scratch_size", 0),
        "ptxas_options": vendor.ptxas_options,
    }


def shown(file: str) -> str:
    return os.path.relpath(file) if Path.cwd() in Path(file).parents else file


def located(file: str, line: int, column: int, message: str) -> str:
    lines = Path(file).read_text(errors="replace").splitlines()[line - 1 : line]
    return "\n    ".join([f"{shown(file)}:{line}:{column}: {message}", *map(str.strip, lines)])


def places_in_kernels(error: BaseException) -> list:
    """The user's lines at which Triton failed, from the kernel inwards, each with its error."""
    modules = [module for module in list(sys.modules.values()) if is_own(str(vars(module).get("__file__")))]
    functions = [unwrap(value) for module in modules for value in vars(module).values()]
    by_text = {function.src: function for function in functions if function}
    places = []
    while error is not None:
        function = by_text.get(getattr(error, "src", None))
        if function and hasattr(getattr(error, "node", None), "lineno"):
            file, line = place_of(function)
            places.append((file, line + error.node.lineno - 1, error.node.col_offset + 1))
        last, error = error, error.__cause__
    return [(*place, getattr(last, "error_message", None) or repr(last)) for place in places]


def explain(error: BaseException, instance: object) -> str:
    """The message, which starts with the line of the user's that is nearest to the cause."""
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        return located(error.filename, error.lineno, error.offset or 1, f"error: {error.msg}")
    places = places_in_kernels(error)
    if places:
        *callers, (*place, message) = places
        notes = [located(*place[:3], "note: called from here") for place in reversed(callers)]
        return "\n".join([located(*place, f"error: {message}"), *notes])
    message = "error: " + "".join(traceback.format_exception_only(type(error), error)).strip()
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_own(frame.filename)]
    if frames:
        return located(frames[-1].filename, frames[-1].lineno, 1, message)
    return located(*place_of(instance.function), 1, message) if instance else message


def answer_for(request: dict, code: object) -> dict:
    answer: dict = {"instances": [], "digests": {}}
    wanted = instance = name = None
    try:
        module = load(Path(os.path.abspath(request["source"])), request["folders"])
        options = {} if request["fuses_products"] is None else {"enable_fp_fusion": request["fuses_products"]}
        for name in request["targets"] or [None]:
            vendor = name and (Nvidia if name.startswith("sm_") else Amd)(name)
            for wanted in request["instances"]:
                instance = Instance(wanted["text"], module)
                if request["task"] == "describe":
                    answer["instances"].append(instance.describe())
                elif request["task"] == "translate":
                    answer["digests"].setdefault(name, []).append(instance.digest(wanted, vendor.target, options))
                else:
                    answer["instances"].append(compile_one(instance, wanted, vendor, options, code))
    except Mistake as mistake:
        return {"error": f"`{wanted['text']}`: {mistake}", "target": name}
    except (Exception, SystemExit) as error:
        note = f"\nnote: in the instance `{wanted['text']}`" if wanted else ""
        return {"error": explain(error, instance) + note, "target": name}
    return answer


def release(version: str) -> list:
    return [int(number) for number in re.findall(r"\d+", version)[:2]]


def main() -> None:
    import triton

    # An error shows all that was printed, and these would bury it.
    warnings.filterwarnings("ignore", module="triton")
    request = json.loads((HERE / "request.json").read_bytes())
    answer = {"too_old": triton.__version__}
    if release(triton.__version__) >= release(request["oldest"]):
        reads = Reads()
        with open(HERE / "code", "wb") as code:
            answer = {"version": triton.__version__, **answer_for(request, code), **reads.answer()}
    (HERE / "answer.json").write_text(json.dumps(answer))


main()
