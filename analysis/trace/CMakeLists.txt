find_package(ZLIB REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET GLOBAL libzstd)
wbtrace_library(trace wbt_stats PkgConfig::zstd ZLIB::ZLIB)
