"""Has Triton describe, translate or compile the instances that `request.json`, beside this file, lists.

An instance is the `text` that the build script gave, such as `clip<256, num_warps=8>`, and `may_expand` says whether it
may stand for each of the kernel's configs. To be translated or compiled, it also has the `constants` that choose among
those, a `symbol`, and the `types` and `divisors` of its run-time parameters. Its `targets` may leave some out.

`answer.json` gets the result, or else an `error`, and the files and variables that were read. Describing gives
`described`: for each instance, what it stands for on which targets. Translating runs Triton's front end alone, and gives
`digests`: for each target, that of each instance's first IR and options. Compiling gives an entry for each in
`instances`, and `code` gets each instance's PTX or AMD object, one after another.
"""

import importlib
import importlib.util
import json
import os
import re
import subprocess
import sys
import traceback
import warnings
from importlib.machinery import SourceFileLoader
from pathlib import Path

from gpu_build_instance import Instance, Mistake, instances, place_of, unwrap
from gpu_build_machine import Machine, gpu_target
from gpu_build_reads import HERE, Reads, is_own
from gpu_build_unknown import Unanswered

TENSOR_MEMORY_COLUMNS = 512
# The GPUs that have more, by compute capability.
MORE_TENSOR_MEMORY = {107: 576}


def load(source: Path, folders: list) -> object:
    """Imports the file as Python would: as part of its package, if it is in one."""
    root = source.parent
    while (root / "__init__.py").exists():
        root = root.parent
    searched = [str(root), *map(os.path.abspath, folders)]
    sys.path[:] = [*searched, *(folder for folder in sys.path if folder not in (*searched, str(HERE)))]
    # Python takes a compiled file for current if its source has the same size and second.
    sys.pycache_prefix = str(HERE)
    if root != source.parent and source.suffix == ".py":
        parts = source.relative_to(root).with_suffix("").parts
        return importlib.import_module(".".join(part for part in parts if part != "__init__"))
    name = source.stem if source.stem.isidentifier() and source.stem not in sys.modules else "kernels_"
    spec = importlib.util.spec_from_file_location(name, source, loader=SourceFileLoader(name, str(source)))
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


class Importer:
    """Imports the file for one target after another. It runs again only if it has asked about the GPU."""

    def __init__(self, request: dict) -> None:
        self.request = request
        self.machine = Machine()
        self.before = set(sys.modules)
        self.module = None
        self.depends_on_target = True

    def module_for(self, target: str) -> object:
        self.machine.name = target
        if self.depends_on_target:
            for name in set(sys.modules) - self.before:
                if is_own(str(vars(sys.modules[name]).get("__file__"))):
                    del sys.modules[name]
            self.machine.was_asked = False
            self.module = load(Path(os.path.abspath(self.request["source"])), self.request["folders"])
            self.depends_on_target = self.machine.was_asked
        return self.module


class Nvidia:
    """gpu-build assembles all instances at once. So Triton's own run of ptxas is skipped, and its options are noted."""

    def __init__(self, name: str) -> None:
        import triton
        from triton.backends.nvidia import compiler

        if release(triton.__version__) < [3, 5]:
            # It refuses CUDA 13, which takes the PTX of the release that Triton comes with.
            ptx_version = compiler.ptx_get_version
            compiler.ptx_get_version = lambda cuda: ptx_version("12.8" if release(cuda) >= [13] else cuda)
        self.target = gpu_target(name)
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

        self.target = gpu_target(name)
        assemble = getattr(compiler, "assemble_amdgcn", None) or compiler.amd.assemble_amdgcn
        compiler.HIPBackend.make_hsaco = staticmethod(lambda text, _, options: assemble(text, options.arch, ""))

    def code(self, compiled: object) -> bytes:
        return compiled.asm["hsaco"]


def compile_one(instance: Instance, wanted: dict, vendor: object, options: dict, code: object) -> dict:
    import triton

    digest = instance.digest(wanted, vendor.target, options)
    compiled = triton.compile(instance.source(wanted), vendor.target, instance.options(options))
    facts = compiled.metadata
    columns = MORE_TENSOR_MEMORY.get(vendor.target.arch, TENSOR_MEMORY_COLUMNS)
    if (getattr(facts, "tmem_size", 0) or 0) > columns:
        raise Mistake(f"it needs {facts.tmem_size} columns of tensor memory, of {columns}. Use smaller tiles")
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
    if isinstance(error, Unanswered):
        message = f"error: {error}"
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_own(frame.filename)]
    if frames:
        return located(frames[-1].filename, frames[-1].lineno, 1, message)
    return located(*place_of(instance.function), 1, message) if instance else message


def add_descriptions(found: list, target: str, known: list) -> None:
    for description in (instance.describe() for instance in found):
        same = [one for one in known if one["constants"] == description["constants"]]
        if not same:
            known.append({**description, "targets": []})
        (same or known)[-1]["targets"].append(target)


def answer_for(request: dict, code: object) -> dict:
    answer: dict = {"described": [[] for _ in request["instances"]], "instances": [], "digests": {}}
    importer = Importer(request)
    options = {} if request["fuses_products"] is None else {"enable_fp_fusion": request["fuses_products"]}
    wanted = instance = name = None
    try:
        for name in request["targets"]:
            wanted = instance = None
            module = importer.module_for(name)
            vendor = request["task"] != "describe" and (Nvidia if name.startswith("sm_") else Amd)(name)
            for wanted, known in zip(request["instances"], answer["described"]):
                if name not in wanted.get("targets", [name]):
                    continue
                found = instances(wanted, module)
                if request["task"] == "describe":
                    add_descriptions(found, name, known)
                    continue
                instance = next((one for one in found if one.texts() == wanted["constants"]), None)
                if instance is None:
                    raise Mistake("its constants change from one import of the file to the next")
                if request["task"] == "translate":
                    answer["digests"].setdefault(name, []).append(instance.digest(wanted, vendor.target, options))
                else:
                    answer["instances"].append(compile_one(instance, wanted, vendor, options, code))
    except Mistake as mistake:
        return {"error": f"`{wanted['text']}`: {mistake}", "target": name}
    except (Exception, SystemExit, Unanswered) as error:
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
