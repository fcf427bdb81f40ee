wbtrace_library(stats wbt_base)
