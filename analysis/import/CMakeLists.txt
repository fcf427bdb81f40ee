find_library(CCTZ_LIBRARY cctz REQUIRED)
wbtrace_library(import wbt_trace ${CCTZ_LIBRARY})
