wbtrace_library(workload wbt_load)
