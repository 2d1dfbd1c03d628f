"""From a call to the function and line that made it, and never to a wrong one."""

import shutil
import socket
from pathlib import Path

import pytest
from harness import PROGRAMS, Trace, build, run, trace

pytestmark = pytest.mark.reader

CALLER = PROGRAMS / "sites" / "caller.c"
METHODS = PROGRAMS / "sites" / "methods.cpp"
NO_BUILD_ID = "-Wl,--build-id=none"


def place(recorded, name):
    (event,) = recorded.select(name)
    return event["site"]["function"], event["site"]["file"], event["site"]["line"]


def marked(function, source, name):
    lines = source.read_text().splitlines()
    (number,) = [n for n, line in enumerate(lines, 1) if line.endswith(f"/* {name} */")]
    return function, str(source), number


def own_copy(*flags):
    return Path(shutil.copy(build(CALLER, *flags), "program")).resolve()


@pytest.mark.parametrize("compiler", ["cc", "clang"])
@pytest.mark.parametrize(
    "flags", [(), ("-O0",), ("-fno-pie", "-no-pie"), ("-gdwarf-4",), ("-gz",), (NO_BUILD_ID,)]
)
def test_plain_and_inlined_calls(compiler, flags):
    recorded = trace(build(CALLER, *flags, compiler=compiler))
    assert place(recorded, "plain") == marked("work", CALLER, "plain")
    assert place(recorded, "inlined") == marked("helper", CALLER, "inlined")


def test_fortified_call_has_the_line_of_the_program():
    recorded = trace(build(CALLER, "-D_FORTIFY_SOURCE=2"))
    assert place(recorded, "fortified") == marked("work", CALLER, "fortified")


@pytest.mark.parametrize("compiler", ["c++", "clang++"])
def test_cpp_names_are_demangled(compiler):
    recorded = trace(build(METHODS, compiler=compiler))
    assert place(recorded, "method") == marked("store::Writer<int>::save", METHODS, "method")
    assert place(recorded, "inlined") == marked("store::Writer<int>::check", METHODS, "inlined")
    assert place(recorded, "local") == marked("store::local", METHODS, "local")


def test_without_debug_information_there_is_a_function():
    assert place(trace(build(METHODS, "-g0", compiler="c++")), "method") == (
        "store::Writer<int>::save",
        None,
        None,
    )


def test_source_that_was_named_by_a_relative_path():
    source = Path(shutil.copy(CALLER, ".")).resolve()
    run("cc", "-g", "-O2", "-gsplit-dwarf", source.name, "-o", "program")
    assert place(trace("./program"), "inlined") == marked("helper", source, "inlined")


def test_separate_debug_file():
    program = own_copy()
    run("objcopy", "--only-keep-debug", program, "program.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=program.debug", program)
    recorded = trace(program)
    assert place(recorded, "inlined") == marked("helper", CALLER, "inlined")

    run("objcopy", "--only-keep-debug", build(CALLER, "-O0"), "program.debug")
    assert place(Trace(recorded.path), "inlined") == (None, None, None)


def test_plugin_that_was_loaded_by_a_relative_path(tmp_path):
    shutil.copy(build(CALLER, "-shared", "-fPIC"), "plugin.so")
    recorded = trace(build("sites/loader.c"))
    assert recorded.select("plain")[0]["site"]["object"] == str(tmp_path / "plugin.so")
    assert place(recorded, "plain") == marked("work", CALLER, "plain")


@pytest.mark.parametrize("flags", [(), (NO_BUILD_ID,)])
@pytest.mark.parametrize("fate", ["gone", "rebuilt", "text"])
def test_changed_binary_shows_object_and_offset(flags, fate):
    program = own_copy(*flags)
    recorded = trace(program)
    offset = recorded.select("plain")[0]["site"]["offset"]
    program.unlink()
    if fate == "rebuilt":
        # The same code, on other lines.
        Path("caller.c").write_text("\n" + CALLER.read_text())
        run("cc", "-O2", "-g", *flags, "caller.c", "-o", program)
    elif fate == "text":
        program.write_text("no object file")
    assert place(Trace(recorded.path), "plain") == (None, None, None)
    assert f"program+{offset:#x}" in recorded.command("dump").stdout


def test_no_server_is_asked():
    program = own_copy()
    run("objcopy", "--strip-all", program)
    recorded = trace(program)
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        recorded.command("dump", env={"DEBUGINFOD_URLS": url, "DEBUGINFOD_TIMEOUT": 1})
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
