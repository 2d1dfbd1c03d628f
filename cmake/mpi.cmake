# libiotrail-mpi.so, with which reading commands share their work under a launcher.
find_package(MPI COMPONENTS C)
if(MPI_C_FOUND)
    add_library(iotrail-mpi MODULE src/mpi/transport.c)
    target_link_libraries(iotrail-mpi PRIVATE MPI::MPI_C)
    set_target_properties(iotrail-mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS iotrail-mpi LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT mpi)
endif()
