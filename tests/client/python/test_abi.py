"""The bindings repeat the headers, so a compiler checks each line of them against those."""

import ctypes
import re
import subprocess
from collections.abc import Iterator
from typing import Any

import gpuprim as gp
from daemons import ROOT
from gpuprim import _abi, _errors

# A type passes for another if both are pointers, or if they are of one class and size.
PRELUDE = """
#include <gpuprim/gpuprim.h>
#include <string_view>
#include <type_traits>
using namespace std;

template <class A, class B> constexpr bool alike() {
  if constexpr (is_pointer_v<A> || is_pointer_v<B>) return is_pointer_v<A> && is_pointer_v<B>;
  else if constexpr (is_enum_v<A> || is_union_v<A>) return sizeof(A) == sizeof(B);
  else return is_same_v<A, B>;
}
template <class... A, class... B, class R, class S> constexpr bool alike(R (*)(A...), S (*)(B...)) {
  return alike<R, S>() && (alike<A, B>() && ...);
}
#define NAME(enumerator, name, ...) name,
constexpr string_view OPS[] = {GPUPRIM_OPS(NAME)}, TRANSFORMS[] = {GPUPRIM_TRANSFORMS(NAME)},
                      POLICIES[] = {GPUPRIM_POLICIES(NAME)}, DETERMINISMS[] = {GPUPRIM_DETERMINISMS(NAME)},
                      TYPES[] = {"", GPUPRIM_TYPES(NAME)};
"""
C_NAMES: dict[Any, str] = {
    None: "void",
    ctypes.c_bool: "bool",
    ctypes.c_int32: "int32_t",
    ctypes.c_int64: "int64_t",
    ctypes.c_uint32: "uint32_t",
    ctypes.c_uint64: "uint64_t",
    ctypes.c_uint8: "uint8_t",
    ctypes.c_uint8 * 3: "uint8_t[3]",
    ctypes.c_uint32 * 3: "uint32_t[3]",
    ctypes.c_uint64 * 8: "uint64_t[8]",
    ctypes.c_int64 * 8: "int64_t[8]",
    _abi.Number: "uint64_t",
} | {struct: f"gpuprim_{name}" for name, struct in _abi.STRUCTS.items()}


def c_name(ctype: Any) -> str:
    is_pointer = ctype in (ctypes.c_void_p, ctypes.c_char_p, _abi.EntryVisitor) or hasattr(ctype, "contents")
    return "void *" if is_pointer else C_NAMES[ctype]


def claims() -> Iterator[str]:
    for name, struct in _abi.STRUCTS.items():
        yield f"sizeof(gpuprim_{name}) >= {ctypes.sizeof(struct)}"  # members that come later may be left out
        for member, ctype in struct._fields_:
            yield f"offsetof(gpuprim_{name}, {member}) == {getattr(struct, member).offset}"
            yield f"alike<decltype(gpuprim_{name}::{member}), {c_name(ctype)}>()"
    for name in (
        "view",
        "scalar",
        "ticket",
        "completion",
        "extent",
        "operand",
        "step",
    ):  # whole, or in arrays with no size given
        yield f"sizeof(gpuprim_{name}) == {ctypes.sizeof(_abi.STRUCTS[name])}"
    for symbol, (result, *parameters) in _abi.PROTOTYPES.items():
        yield f"alike({symbol}, ({c_name(result)} (*)({', '.join(map(c_name, parameters))}))nullptr)"
    for table in "OPS", "TRANSFORMS", "POLICIES", "DETERMINISMS":
        yield from (f'{table}[{number}] == "{word}"' for number, word in enumerate(getattr(_abi, table)))
    for number, word in enumerate(_abi.TYPES):
        yield f'TYPES[{number}] == "{word.replace("uint", "u").replace("int", "i").replace("float", "f")}"'
    codes = [name for name in dir(_abi) if name.startswith(("STEP_", "FN_"))]
    for name in "TIMEOUT", "TRY_AGAIN", "SIGNED", "UNSIGNED", "FLOATING", "HOST_MEMORY", *codes:
        yield f"GPUPRIM_{name} == {getattr(_abi, name)}"
    yield from (f"GPUPRIM_{status.upper()} != GPUPRIM_OK" for status in _errors._CLASSES)


def complaints(statements: list[str]) -> str:
    source = PRELUDE + "".join(f"static_assert({statement});\n" for statement in statements)
    includes = [f"-I{ROOT / folder}/include" for folder in ("client", "proto")]
    command = ["c++", "-std=c++17", "-fsyntax-only", *includes, "-xc++", "-"]
    return subprocess.run(command, input=source, stderr=subprocess.PIPE, text=True).stderr


def test_structs_prototypes_and_tables_match_the_headers() -> None:
    assert complaints(list(claims())) == ""


def test_the_check_notices_a_wrong_parameter() -> None:
    assert "static assertion failed" in complaints(["alike(gpuprim_buffer_data, (void *(*)(uint64_t))nullptr)"])


def test_the_version_is_the_projects() -> None:
    assert re.search(rf"project\(gpuprim VERSION {gp.__version__} ", (ROOT / "CMakeLists.txt").read_text())
