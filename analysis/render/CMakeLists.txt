wbtrace_library(render wbt_report wbt_export wbt_import)
