wbtrace_library(tune wbt_load)
