# The sources that are generated from the tables of calls.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

find_sources(tables src/calls/*.calls)
find_sources(generator_inputs src/calls/*.types src/calls/generator/*.py)

set(generated ${PROJECT_BINARY_DIR}/generated)
set(generated_wrappers)
set(generated_headers ${generated}/functions.h)
foreach(table ${tables})
    get_filename_component(name ${table} NAME_WE)
    list(APPEND generated_wrappers ${generated}/${name}.c)
    list(APPEND generated_headers ${generated}/${name}.h)
endforeach()

add_custom_command(
    OUTPUT ${generated}/stamp
    BYPRODUCTS ${generated_wrappers} ${generated_headers} ${generated}/functions.c
               ${generated}/constants.c
    COMMAND Python3::Interpreter -B -m generator ${generated} ${tables}
    COMMAND ${CMAKE_COMMAND} -E touch ${generated}/stamp
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/src/calls
    DEPENDS ${tables} ${generator_inputs}
    COMMENT "Generating wrappers")
add_custom_target(generate DEPENDS ${generated}/stamp)

# A type declares what its rows may want, and no row wants it all.
set_source_files_properties(${generated_wrappers} PROPERTIES COMPILE_OPTIONS "-Wno-unused-variable;-g1")
