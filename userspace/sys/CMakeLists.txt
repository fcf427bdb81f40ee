wbtrace_library(sys wbt_trace Threads::Threads)
