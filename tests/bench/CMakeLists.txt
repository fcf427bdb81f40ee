add_executable(micro micro.cpp)
set_target_properties(micro PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
