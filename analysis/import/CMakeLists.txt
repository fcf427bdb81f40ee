wbtrace_library(import wbt_servers)
