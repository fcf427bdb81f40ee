find_package(Boost REQUIRED)
wbtrace_library(compare wbt_attribution wbt_export wbt_import wbt_render wbt_report)
target_link_libraries(wbt_compare PRIVATE Boost::headers)
