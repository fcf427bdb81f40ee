find_package(ZLIB REQUIRED)
wbtrace_library(import wbt_servers ZLIB::ZLIB)
