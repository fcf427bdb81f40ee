wbtrace_library(sys wbt_trace Threads::Threads)
target_compile_definitions(wbt_sys PRIVATE WBTRACE_VERSION="${PROJECT_VERSION}")
