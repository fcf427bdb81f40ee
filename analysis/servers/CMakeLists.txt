wbtrace_library(servers wbt_trace)
file(GLOB profiles CONFIGURE_DEPENDS */*.cpp)
target_sources(wbt_servers PRIVATE ${profiles})
