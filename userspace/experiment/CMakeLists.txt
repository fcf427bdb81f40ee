wbtrace_library(experiment wbt_compare wbt_vm)
