wbtrace_library(tune wbt_twin wbt_output)
