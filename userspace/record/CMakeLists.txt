wbtrace_library(record wbt_probe)
