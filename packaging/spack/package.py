from pathlib import Path

from spack.package import depends_on, requires, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Iotrail(CMakePackage):
    """Records a program's I/O through HDF5, NetCDF, MPI-IO and POSIX, and explains it."""

    # The clone that this file lies in, or is a link into.
    git = Path(__file__).resolve().parents[2].as_uri()

    version("main", branch="main")

    variant("otf2", default=True, description="Export to OTF2")
    variant("babeltrace", default=True, description="Import CTF")
    variant("mpi", default=False, description="Share the work of reading under a launcher")
    variant("chart_js", default="none", description="The path of Chart.js 3 or 4, for `report`")

    requires("platform=linux")
    requires("target=x86_64:", "target=aarch64:", policy="one_of")

    depends_on("c", type="build")
    depends_on("cmake@3.22:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("python@3.10:", type="build")
    depends_on("xxhash@0.8:", type="build")
    depends_on("elfutils")
    depends_on("glib@2.68:")
    depends_on("zlib-api")
    # The tracer links the archive, which only zstd's CMake build makes position-independent.
    depends_on("zstd@1.4.8: libs=shared,static build_system=cmake")
    depends_on("otf2@3:", when="+otf2")
    depends_on("babeltrace2", when="+babeltrace")
    depends_on("mpi", when="+mpi")

    def cmake_args(self) -> list[str]:
        arguments = [
            self.define_from_variant("IOTRAIL_OTF2", "otf2"),
            self.define_from_variant("IOTRAIL_BABELTRACE", "babeltrace"),
            self.define("CMAKE_DISABLE_FIND_PACKAGE_MPI", self.spec.satisfies("~mpi")),
        ]
        # Without a path, the build looks for the system's copy.
        if not self.spec.satisfies("chart_js=none"):
            arguments.append(self.define_from_variant("IOTRAIL_CHART_JS", "chart_js"))
        return arguments
