"""The tables against the installed headers."""

import functools
import re
from pathlib import Path

from generator.parser import parse
from harness import ROOT, run
from hdf5_libraries import OPENMPI, VERSION_2, each_of

INCLUDES = "#include <hdf5.h>\n#include <hdf5_hl.h>\n"
# How a value is passed: __builtin_classify_type gives 8 for a real and 12 for a struct.
PASSING = """
#define KIND(t) (__builtin_classify_type(*(t *)0) < 8 ? 0 : __builtin_classify_type(*(t *)0))
#define PASSES(theirs, ours) (KIND(theirs) == KIND(ours) && sizeof(theirs) <= sizeof(ours))
#define RETURNS(theirs, ours) (KIND(theirs) == KIND(ours) && sizeof(theirs) == sizeof(ours))
struct hdf5_token { char bytes[16]; };
"""


@functools.cache
def tables():
    return [parse(path) for path in sorted((ROOT / "src" / "calls").glob("hdf5*.calls"))]


def rows():
    return [row for table in tables() for row in table.rows if "item" not in row.options]


def declared(library):
    """The result and parameters of each function, but for those that connectors alone call."""
    output = run("cc", "-E", *library.flags, "-", stdin=INCLUDES).stdout
    parts = re.split(r'^# \d+ "(.*)".*$', output, flags=re.MULTILINE)
    text = " ".join(
        part
        for header, part in zip(parts[1::2], parts[2::2], strict=True)
        if Path(header).name != "H5VLconnector_passthru.h"
    )
    text = re.sub(r"__attribute__ *\(\(.*?\)\)+", "", " ".join(text.split()))
    pattern = re.compile(r"(?!.*typedef) ?(?:extern )?([\w ]+?[ *]+)(H5\w+) ?\((.*)\) ?")
    matches = filter(None, map(pattern.fullmatch, text.split(";")))
    return {
        match[2]: (match[1], [] if match[3] == "void" else [p.strip() for p in match[3].split(",")])
        for match in matches
    }


def type_of(parameter):
    return "void *" if "[" in parameter else re.sub(r"\w+$", "", parameter)


def compile_assertions(library, assertions):
    lines = [f'_Static_assert({condition}, "{subject}");' for subject, condition in assertions]
    source = INCLUDES + PASSING + "\n".join(lines)
    run("cc", "-fsyntax-only", *library.flags, "-x", "c", "-", stdin=source)


@each_of(OPENMPI, VERSION_2)
def test_every_function_has_a_row_that_passes_its_arguments(library):
    functions = declared(library)
    assert len(functions) > 740
    assert functions.keys() - {row.name for row in rows()} == set()

    assertions = []
    for row in (row for row in rows() if row.name in functions):
        result, parameters = functions[row.name]
        assert len(parameters) == len(row.parameters), row.name
        assertions.append((row.name, f"RETURNS({result}, {row.c_result})"))
        for theirs, ours in zip(parameters, row.parameters, strict=True):
            if "..." in (theirs, ours.c_type):
                assert theirs == ours.c_type, row.name
            else:
                assertions.append((row.name, f"PASSES({type_of(theirs)}, {ours.c_type})"))
    compile_assertions(library, assertions)


@each_of(VERSION_2)
def test_constants_have_the_headers_values(library):
    constants = [member for group in tables()[0].constants for member in group.members]
    assertions = [
        (each.name, f"(int64_t){each.name} == {each.value}")
        for each in constants
        if each.name.startswith("H5")
    ]
    assert len(assertions) > 150
    compile_assertions(library, assertions)
