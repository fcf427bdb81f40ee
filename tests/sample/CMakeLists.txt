add_executable(wbtrace-sample main.cpp)
set_target_properties(wbtrace-sample PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_options(wbtrace-sample PRIVATE -O0)
target_link_libraries(wbtrace-sample PRIVATE wbt_output)
