find_package(tl-expected REQUIRED)
find_package(nlohmann_json REQUIRED)
wbtrace_library(base fmt::fmt tl::expected nlohmann_json::nlohmann_json)
