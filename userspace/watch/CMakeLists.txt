pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET GLOBAL prometheus-cpp-pull prometheus-cpp-core)
wbtrace_library(watch wbt_output wbt_sys PkgConfig::prometheus)
