wbtrace_library(redaction wbt_report)
