"""A small DXT listing."""

from import_inputs import DXT


def seeds(_directory):
    yield DXT.encode()
    yield ("# *WARNING*: The DXT_POSIX module contains incomplete data!\r\n" + DXT).encode()
