# The reader: an archive for our own programs, and a shared library that exports the public API.
find_package(PkgConfig REQUIRED)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0>=2.68)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(DW REQUIRED IMPORTED_TARGET libdw)

if(IOTRAIL_SANITIZE)
    add_compile_options(-fsanitize=${IOTRAIL_SANITIZE} -fno-sanitize-recover=all)
    add_link_options(-fsanitize=${IOTRAIL_SANITIZE})
endif()

find_sources(reader_sources src/format/decoder.c src/format/writer*.c src/reader/*.c)
add_library(reader_objects OBJECT ${writing_sources} ${reader_sources} ${generated}/constants.c)
add_dependencies(reader_objects generate)
target_link_libraries(reader_objects PUBLIC PkgConfig::GLIB PkgConfig::ZSTD PkgConfig::DW)

add_library(core STATIC)
target_link_libraries(core PUBLIC reader_objects)

add_library(reader SHARED)
target_link_libraries(reader PRIVATE reader_objects)
target_link_options(reader PRIVATE
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/reader/exports.map,-z,defs)
set_target_properties(reader PROPERTIES OUTPUT_NAME iotrail-reader VERSION ${PROJECT_VERSION}
                                        SOVERSION ${PROJECT_VERSION_MAJOR})

install(TARGETS reader)
install(DIRECTORY include/iotrail TYPE INCLUDE)
