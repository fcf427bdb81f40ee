wbtrace_library(stats wbt_base Boost::headers)
