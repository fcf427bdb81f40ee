find_package(tl-expected REQUIRED)
find_package(nlohmann_json REQUIRED)
find_library(CCTZ_LIBRARY cctz REQUIRED)
wbtrace_library(base ${CCTZ_LIBRARY} fmt::fmt tl::expected nlohmann_json::nlohmann_json)
