wbtrace_library(load wbt_sys wbt_trace)
