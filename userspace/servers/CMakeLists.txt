wbtrace_bpf(postgres ${PROJECT_SOURCE_DIR}/bpf/postgres.bpf.c)
wbtrace_library(discovery wbt_servers wbt_sys wbt_postgres_skeleton outside::libelf)
file(GLOB discoveries CONFIGURE_DEPENDS */*.cpp)
target_sources(wbt_discovery PRIVATE ${discoveries})
