program bindings
#if defined(USE_F08)
  use mpi_f08
  implicit none
  type(MPI_File) :: file
  type(MPI_Request) :: request
#else
#if defined(USE_MODULE)
  use mpi
  implicit none
#else
  implicit none
  include 'mpif.h'
#endif
  integer :: file, request
#endif
  integer :: rank, error
  integer(kind=MPI_OFFSET_KIND) :: offset
  double precision :: values(4) = 0

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  offset = 32 * rank
  call MPI_File_open(MPI_COMM_WORLD, 'written', MPI_MODE_CREATE + MPI_MODE_WRONLY, &
                     MPI_INFO_NULL, file, error)
  call MPI_File_iwrite_at(file, offset, values, 4, MPI_DOUBLE_PRECISION, request, error)
  call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  call MPI_File_close(file, error)
  call MPI_Finalize(error)
end program
