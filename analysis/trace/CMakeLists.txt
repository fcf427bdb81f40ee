wbtrace_outside(compression libzstd zlib)
wbtrace_library(trace wbt_stats outside::compression)
