# libiotrail-reader.so, which exports the public API, and the files by which others find it.
add_library(reader SHARED src/export/arrow.c)
target_link_libraries(reader PRIVATE reader_objects tools)
target_include_directories(reader INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_options(reader PRIVATE
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/reader/exports.map,-z,defs,--as-needed)
set_target_properties(reader PROPERTIES OUTPUT_NAME iotrail-reader VERSION ${PROJECT_VERSION}
                                        SOVERSION ${PROJECT_VERSION_MAJOR})

install(TARGETS reader EXPORT iotrail)
install(DIRECTORY include/iotrail TYPE INCLUDE)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/iotrail)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(iotrail-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT iotrail NAMESPACE iotrail:: FILE iotrail-config.cmake DESTINATION ${package_directory})
install(FILES ${PROJECT_BINARY_DIR}/iotrail-config-version.cmake DESTINATION ${package_directory})

file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(CONFIGURE OUTPUT iotrail.pc @ONLY CONTENT [[
Name: iotrail
Description: Reads iotrail's traces of parallel I/O
Version: @PROJECT_VERSION@
Cflags: -I${pcfiledir}/@pkgconfig_to_include@
Libs: -L${pcfiledir}/.. -liotrail-reader
]])
install(FILES ${PROJECT_BINARY_DIR}/iotrail.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
