pkg_check_modules(fuse REQUIRED IMPORTED_TARGET fuse3)
add_executable(slow-disk slow_disk.cpp)
target_link_libraries(slow-disk PRIVATE PkgConfig::fuse)
set_target_properties(slow-disk PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
