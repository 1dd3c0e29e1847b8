"""Compile LLVM text to machine code for this processor, and keep the result on disk."""

import hashlib
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

import llvmlite
import llvmlite.binding as llvm

from painfit.atomic import write_whole
from painfit.compiled import cache_folder

_LOCK = threading.Lock()
_LOADED: dict[str, llvm.ExecutionEngine] = {}  # an engine owns its code, so it is never dropped


def kernel_address(source: str) -> int:
    """The address of the function `kernel` in `source`."""
    with _LOCK:
        key = hashlib.sha256(repr((source, _processor(), llvmlite.__version__)).encode()).hexdigest()
        if key not in _LOADED:
            path = cache_folder() / f"{key}.kernel"
            code = _read(path) or _write(path, _compile(source))
            engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target())
            engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            engine.finalize_object()
            _LOADED[key] = engine
        return _LOADED[key].get_function_address("kernel")


@cache
def _processor() -> tuple[str, str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _target() -> llvm.TargetMachine:
    triple, cpu, features = _processor()
    target = llvm.Target.from_triple(triple)
    relocation = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(cpu, features, opt=2, reloc=relocation, jit=True)


def _compile(source: str) -> bytes:
    target = _target()
    module = llvm.parse_assembly(source)
    module.triple, module.data_layout = _processor()[0], str(target.target_data)
    module.verify()
    # The graph is simplified already; these passes move the variables to registers and tidy up.
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_instruction_combine_pass()
    passes.add_simplify_cfg_pass()
    passes.run(module, llvm.create_pass_builder(target, llvm.create_pipeline_tuning_options()))
    return target.emit_object(module)


def _read(path: Path) -> bytes | None:
    """Cached code, unless it is absent or fails its checksum."""
    with suppress(OSError):
        stored = path.read_bytes()
        if stored[:32] == hashlib.sha256(stored[32:]).digest():
            return stored[32:]
    return None


def _write(path: Path, code: bytes) -> bytes:
    with suppress(OSError):  # without a writable cache, the next run compiles again
        write_whole(path, hashlib.sha256(code).digest() + code)
    return code
