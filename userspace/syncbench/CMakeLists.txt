wbtrace_outside(uring liburing)
wbtrace_library(syncbench wbt_load wbt_record wbt_output outside::uring)
