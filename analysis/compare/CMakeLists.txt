wbtrace_library(compare wbt_output)
