"""The tables agree with the installed mpi.h files."""

import re
import sys
from functools import cache

from harness import ROOT, TRACER, run
from mpi_libraries import ABIS, each_of

sys.path.append(str(ROOT / "src" / "calls"))
from generator.parser import parse


@cache
def rows():
    tables = map(parse, (ROOT / "src" / "calls").glob("mpi*.calls"))
    return {row.name: row for table in tables for row in table.rows if "item" not in row.options}


@cache
def declared(library):
    flags = [flag for flag in library.flags if flag.startswith(("-I", "-D"))]
    text = run("cc", "-E", "-P", *flags, "-", stdin="#include <mpi.h>\n").stdout
    found = re.findall(r"\b(?:int|MPI_\w+)\s+(MPI_\w+)\s*\(([^()]*)\)", text)
    return {name: [] if each == "void" else each.split(",") for name, each in found}


@each_of(*ABIS)
def test_every_file_function_is_there(library):
    names = {name for name in declared(library) if name.startswith("MPI_File_")}
    assert len(names) >= 59
    assert names - set(rows()) == set()


@each_of(*ABIS)
def test_parameters_agree_in_number_and_width(library):
    shared = declared(library).keys() & rows().keys()
    assert len(shared) > 180
    for name in shared:
        theirs, ours = declared(library)[name], rows()[name].parameters
        assert len(theirs) == len(ours), name
        for their, our in zip(theirs, ours, strict=True):
            is_pointer = bool(re.search(r"[*\[]", their))
            assert is_pointer == ("*" in our.c_type), (name, their)
            if re.search(r"\bMPI_(Count|Offset|Aint)\b", their):
                assert re.search("int64_t|void", our.c_type), (name, their)
            elif re.search(r"\bint\b", their):
                assert re.search(r"\b(int|void)\b", our.c_type), (name, their)


@each_of(ABIS[-1])
def test_every_row_is_a_function_of_the_standard(library):
    assert rows().keys() - declared(library).keys() <= {"MPI_File_c2f", "MPI_File_f2c"}


def test_both_names_are_exported():
    symbols = set(run("nm", "-D", "--defined-only", TRACER).stdout.split())
    assert {prefix + name for name in rows() for prefix in ("", "P")} <= symbols
