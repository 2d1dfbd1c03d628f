program serial_fortran
  use netcdf
  implicit none
  integer :: file, x, y, heat
  real :: values(3, 2) = 0

  if (nf90_create("data.nc", nf90_clobber, file) /= 0) error stop
  if (nf90_def_dim(file, "x", 3, x) /= 0) error stop
  if (nf90_def_dim(file, "y", 2, y) /= 0) error stop
  if (nf90_def_var(file, "heat", nf90_float, [x, y], heat) /= 0) error stop
  if (nf90_enddef(file) /= 0) error stop
  if (nf90_put_var(file, heat, values) /= 0) error stop
  if (nf90_close(file) /= 0) error stop
end program
