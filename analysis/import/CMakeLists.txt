wbtrace_library(import wbt_trace)
