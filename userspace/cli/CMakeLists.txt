find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(wbt_cli OBJECT ${sources})
# CLI11 is slow to compile, and this file seldom changes.
set_source_files_properties(command.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
wbtrace_precompiled(wbt_cli)
target_link_libraries(wbt_cli PUBLIC wbt_userspace wbt_analysis CLI11::CLI11)

add_executable(wbtrace)
target_link_libraries(wbtrace PRIVATE wbt_cli)
set_target_properties(wbtrace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The map tells scripts/release whose code is in it.
add_executable(portable EXCLUDE_FROM_ALL)
target_link_libraries(portable PRIVATE wbt_cli)
target_link_options(portable PRIVATE -static-pie -s
                    LINKER:--gc-sections,--fatal-warnings,-z,now,-Map=${PROJECT_BINARY_DIR}/portable.map)
# A call that needs NSS draws a warning, and so fails the link. libevent has these in its client, which is unused.
foreach(lookup getaddrinfo getprotobynumber getservbyname)
  target_link_options(portable PRIVATE LINKER:--wrap=${lookup},--defsym=__wrap_${lookup}=abort)
endforeach()
set_target_properties(portable PROPERTIES OUTPUT_NAME wbtrace
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/portable)
