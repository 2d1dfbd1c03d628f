// Two ranks use derived datatypes through a strided view, then a displaced view counted in doubles.
// This is mpiio_views.c built with MPICH, whose handles are integers and not pointers.
// build: mpicc.mpich -O2 {src} -o {exe}
// run: {exe}
// ranks: 2
// mpi: mpich
// exit: 0
// expect: mpiio open strided.dat calls=2
// expect: mpiio write strided.dat calls=8 bytes=8192
// expect: mpiio read strided.dat calls=2 bytes=2048
// expect: mpiio sync strided.dat calls=2
// expect: mpiio write displaced.dat calls=2 bytes=2048 extent=6144
#include "mpiio_views.c" // NOLINT(bugprone-suspicious-include)
