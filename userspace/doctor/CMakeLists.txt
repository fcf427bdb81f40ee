wbtrace_library(doctor wbt_probe)
