find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(wbtrace ${sources})
set_target_properties(wbtrace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# CLI11 is slow to compile, and this file seldom changes.
set_source_files_properties(command.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
wbtrace_precompiled(wbtrace)
target_link_libraries(wbtrace PRIVATE wbt_userspace wbt_analysis CLI11::CLI11)
