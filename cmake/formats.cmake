# Heavy libraries are optional. Without one, its format says what to install.
function(use_optional_library name module package)
    option(IOTRAIL_${name} "Use ${module} if it is installed" ON)
    if(NOT IOTRAIL_${name})
        return()
    endif()
    pkg_check_modules(${name} QUIET IMPORTED_TARGET ${module})
    if(${name}_FOUND)
        target_compile_definitions(tools PRIVATE HAVE_${name})
        target_link_libraries(tools PRIVATE PkgConfig::${name})
    else()
        message(STATUS "Building without ${module}; to have it, install ${package}")
    endif()
endfunction()

use_optional_library(OTF2 otf2>=3.0 libopen-trace-format2-dev)
use_optional_library(BABELTRACE babeltrace2 libbabeltrace2-dev)

# DuckDB, which writes Parquet, is loaded when it is needed.
target_link_libraries(tools PRIVATE ${CMAKE_DL_LIBS})
