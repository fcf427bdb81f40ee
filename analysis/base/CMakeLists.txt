find_package(tl-expected REQUIRED)
find_package(nlohmann_json REQUIRED)
wbtrace_outside(time_zones absl_time)
wbtrace_library(base outside::time_zones fmt::fmt-header-only tl::expected nlohmann_json::nlohmann_json)
