# What bench/run needs from the build tree. It is not installed.
add_executable(made_job bench/workloads/made_job.c)
set_target_properties(made_job PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
target_link_libraries(made_job PRIVATE core)
