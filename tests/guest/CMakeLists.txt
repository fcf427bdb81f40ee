add_executable(wbtrace-guest main.cpp)
set_target_properties(wbtrace-guest PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(wbtrace-guest PRIVATE wbt_vm)
