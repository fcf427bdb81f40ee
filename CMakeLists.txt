cmake_minimum_required(VERSION 3.22)
project(wbtrace VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Linux writeback latency tracer: says who caused a database stall")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

option(WBTRACE_WERROR "Treat compiler warnings as errors" OFF)
option(WBTRACE_TESTS "Build the tests" ON)
option(WBTRACE_FUZZ "Build for libFuzzer, with ASan and UBSan; needs clang" OFF)

if(WBTRACE_FUZZ)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS")
  add_compile_options(-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

# Designated initializers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    $<$<BOOL:${WBTRACE_WERROR}>:-Werror>)

find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

add_library(wbt_all INTERFACE)

# wbtrace_library(NAME DEPENDENCY...): the current folder's sources as the library wbt_NAME.
function(wbtrace_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(wbt_${name} STATIC ${sources})
  target_include_directories(wbt_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(wbt_${name} PUBLIC ${ARGN})
  target_link_libraries(wbt_all INTERFACE wbt_${name})
endfunction()

add_subdirectory(bpf)
file(GLOB parts CONFIGURE_DEPENDS analysis/*/CMakeLists.txt userspace/*/CMakeLists.txt)
file(GLOB packaging CONFIGURE_DEPENDS packaging/CMakeLists.txt)
foreach(part IN LISTS parts packaging)
  cmake_path(GET part PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

if(WBTRACE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
