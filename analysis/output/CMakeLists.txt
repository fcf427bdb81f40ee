include(embed.cmake)
wbtrace_library(output wbt_report)
add_subdirectory(comparison)

find_file(DYGRAPHS_SCRIPT dygraph.min.js PATHS /usr/share/javascript/dygraphs REQUIRED)
find_file(DYGRAPHS_LICENCE copyright PATHS /usr/share/doc/libjs-dygraphs NO_DEFAULT_PATH REQUIRED)
wbtrace_embed(wbt_output chart_library ${DYGRAPHS_SCRIPT})
wbtrace_embed(wbt_output chart_licence ${DYGRAPHS_LICENCE})
wbtrace_embed(wbt_output page_style assets/page.css)
wbtrace_embed(wbt_output report_style assets/report.css)
wbtrace_embed(wbt_output report_script
              assets/common.js assets/bins.js assets/lanes.js assets/paint.js assets/detail.js assets/axes.js
              assets/marks.js assets/timeline.js assets/input.js)
