pkg_check_modules(uring REQUIRED IMPORTED_TARGET GLOBAL liburing)
wbtrace_library(syncbench wbt_load wbt_record wbt_output PkgConfig::uring)
