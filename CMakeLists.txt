cmake_minimum_required(VERSION 3.22)
project(wbtrace VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Linux writeback latency tracer: says who caused a database stall")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)  # so that make builds libraries side by side
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

option(WBTRACE_WERROR "Treat compiler warnings as errors" OFF)
option(WBTRACE_TESTS "Build the tests" ON)
option(WBTRACE_FUZZ "Build for libFuzzer, with ASan and UBSan; needs clang" OFF)
option(WBTRACE_QUICK "Build for quick edits: unoptimized, file by file, with precompiled headers" OFF)

# Most of a file's time goes into the standard headers, so they are read once a folder, or once in all.
if(WBTRACE_QUICK)
  set(CMAKE_CXX_FLAGS_RELEASE "-O0 -D_GLIBCXX_ASSERTIONS -DGTEST_HAS_PTHREAD=1")
else()
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
  # GCC takes the joined files for headers, in which a private type would be a mistake.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  find_program(CCACHE ccache)
  if(CCACHE)
    # The base directory lets another checkout use the same results.
    set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
  endif()
endif()

if(WBTRACE_FUZZ)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS")
  add_compile_options(-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

add_compile_definitions(WBTRACE_VERSION="${PROJECT_VERSION}")
# Designated initializers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    $<$<BOOL:${WBTRACE_WERROR}>:-Werror>)

find_package(Boost REQUIRED)
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

# wbtrace_outside(NAME MODULE...): those pkg-config modules as outside::NAME. They are linked by name, so
# that the same objects serve the usual program and the static one.
function(wbtrace_outside name)
  pkg_check_modules(${name} REQUIRED ${ARGN})
  add_library(outside::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(outside::${name} INTERFACE ${${name}_INCLUDE_DIRS})
  target_link_directories(outside::${name} INTERFACE ${${name}_LIBRARY_DIRS})
  # An archive does not say what it needs, and these need each other in no simple order.
  list(JOIN ${name}_STATIC_LIBRARIES ",-l" libraries)
  target_link_libraries(outside::${name} INTERFACE -Wl,--start-group,-l${libraries},--end-group)
endfunction()

add_library(wbt_analysis INTERFACE)
add_library(wbt_userspace INTERFACE)

if(WBTRACE_QUICK)
  file(CONFIGURE OUTPUT empty.cpp CONTENT "")
  add_library(wbt_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
  target_link_libraries(wbt_headers PRIVATE fmt::fmt-header-only)
  target_precompile_headers(wbt_headers PRIVATE <algorithm> <deque> <filesystem> <functional> <map> <memory>
                            <optional> <thread> <unordered_map> <variant> <fmt/format.h> <nlohmann/json.hpp>
                            <tl/expected.hpp> <gmock/gmock.h>)
endif()

function(wbtrace_precompiled target)
  if(WBTRACE_QUICK)
    target_precompile_headers(${target} REUSE_FROM wbt_headers)
  endif()
endfunction()

# wbtrace_library(NAME DEPENDENCY...): the sources in this folder as the library wbt_NAME.
function(wbtrace_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(wbt_${name} STATIC ${sources})
  target_include_directories(wbt_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(wbt_${name} PUBLIC ${ARGN})
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  string(REGEX MATCH "^[a-z]+" half ${folder})
  target_link_libraries(wbt_${half} INTERFACE wbt_${name})
  wbtrace_precompiled(wbt_${name})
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
