wbtrace_library(compare wbt_report)
