wbtrace_bpf(tracer ${PROJECT_SOURCE_DIR}/bpf/tracer.bpf.c)
wbtrace_library(probe wbt_tracer_skeleton wbt_symbols)
