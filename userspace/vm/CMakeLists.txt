wbtrace_library(vm wbt_sys)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS init.sh)
file(READ init.sh init_script)
file(CONFIGURE OUTPUT init_script.inc CONTENT "R\"script(@init_script@)script\"\n" @ONLY)
target_include_directories(wbt_vm PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
