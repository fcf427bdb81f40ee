pkg_check_modules(libelf REQUIRED IMPORTED_TARGET libelf)
wbtrace_bpf(postgres ${PROJECT_SOURCE_DIR}/bpf/postgres.bpf.c)
wbtrace_library(postgres wbt_sys wbt_trace wbt_postgres_skeleton PkgConfig::libelf Threads::Threads)
