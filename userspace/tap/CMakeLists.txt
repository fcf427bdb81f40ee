wbtrace_library(tap wbt_import wbt_sys Threads::Threads)
