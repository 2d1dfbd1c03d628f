program matrix
  use hdf5
  implicit none
  integer(hid_t) :: file, space, dataset
  integer(hsize_t) :: dims(2) = [3, 5]
  real(8) :: values(3, 5) = 1
  integer :: error

  call h5open_f(error)
  call h5fcreate_f("matrix.h5", H5F_ACC_TRUNC_F, file, error)
  call h5screate_simple_f(2, dims, space, error)
  call h5dcreate_f(file, "matrix", H5T_NATIVE_DOUBLE, space, dataset, error)
  call h5dwrite_f(dataset, H5T_NATIVE_DOUBLE, values, dims, error)
  if (error /= 0) stop 1
  call h5dclose_f(dataset, error)
  call h5fclose_f(file, error)
  call h5close_f(error)
end program
