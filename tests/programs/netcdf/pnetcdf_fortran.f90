program pnetcdf_fortran
  use mpi
  implicit none
  include "pnetcdf.inc"
  integer :: file, x, y, heat, error
  integer(mpi_offset_kind) :: start(2) = [1, 1], count(2) = [3, 2]
  real :: values(3, 2) = 0

  call mpi_init(error)
  if (nfmpi_create(mpi_comm_world, "data.nc", nf_clobber, mpi_info_null, file) /= 0) error stop
  if (nfmpi_def_dim(file, "x", count(1), x) /= 0) error stop
  if (nfmpi_def_dim(file, "y", count(2), y) /= 0) error stop
  if (nfmpi_def_var(file, "heat", nf_float, 2, [x, y], heat) /= 0) error stop
  if (nfmpi_enddef(file) /= 0) error stop
  if (nfmpi_put_vara_real_all(file, heat, start, count, values) /= 0) error stop
  if (nfmpi_close(file) /= 0) error stop
  call mpi_finalize(error)
end program
