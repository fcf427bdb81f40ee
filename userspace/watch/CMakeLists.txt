wbtrace_outside(http libevent_extra libevent_core)
wbtrace_library(watch wbt_output wbt_sys outside::http)
