wbtrace_library(tune wbt_load wbt_output)
