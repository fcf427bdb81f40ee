wbtrace_library(combine wbt_import wbt_report)
