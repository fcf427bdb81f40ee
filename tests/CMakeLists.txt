find_package(GTest REQUIRED)
include(GoogleTest)

# Each folder of unit/ tests the library of the same name, and may use all of the analysis.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS unit/${folder}/*.cpp)
  add_executable(test_${folder} ${sources})
  target_compile_options(test_${folder} PRIVATE -O0)
  target_link_libraries(test_${folder} PRIVATE wbt_${folder} wbt_analysis GTest::gmock GTest::gtest_main)
  wbtrace_precompiled(test_${folder})
  gtest_discover_tests(test_${folder} DISCOVERY_MODE PRE_TEST)
endforeach()

# Programs that the end-to-end tests run.
file(GLOB tools CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(tool IN LISTS tools)
  cmake_path(GET tool PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
