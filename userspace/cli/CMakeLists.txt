find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(wbtrace ${sources})
set_target_properties(wbtrace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set_source_files_properties(command.cpp PROPERTIES COMPILE_DEFINITIONS WBTRACE_VERSION="${PROJECT_VERSION}")
target_link_libraries(wbtrace PRIVATE wbt_all CLI11::CLI11)
