# Heavy libraries are optional. Without one, its format says what to install.
pkg_check_modules(OTF2 IMPORTED_TARGET otf2>=3.0)
if(OTF2_FOUND)
    target_compile_definitions(tools PRIVATE HAVE_OTF2)
    target_link_libraries(tools PRIVATE PkgConfig::OTF2)
endif()

# DuckDB, which writes Parquet, is loaded when it is needed.
target_link_libraries(tools PRIVATE ${CMAKE_DL_LIBS})

pkg_check_modules(BABELTRACE IMPORTED_TARGET babeltrace2)
if(BABELTRACE_FOUND)
    target_compile_definitions(tools PRIVATE HAVE_BABELTRACE)
    target_link_libraries(tools PRIVATE PkgConfig::BABELTRACE)
endif()
