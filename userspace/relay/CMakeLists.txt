wbtrace_library(relay wbt_import wbt_sys)
