wbtrace_library(twin wbt_load wbt_report)
