
#include "analysis/output/html_parts.h"
#include "analysis/output/page.h"

namespace wbt {

namespace assets {
extern const std::string_view report_style, report_script;
}

namespace {

constexpr std::size_t max_episodes = 500;

constexpr std::string_view timeline_frame = R"(<section class="card" id="timeline">
<div class="heading"><h2>Timeline</h2>
<span class="muted" id="hint">Drag to zoom, shift-drag to pan, click a spike to see its stalls.</span>
<span class="buttons"><button id="zoom-out" aria-label="Zoom out">&minus;</button>
<button id="zoom-in" aria-label="Zoom in">+</button> <button id="zoom-reset">Whole run</button></span></div>
<noscript><p class="notice">The timeline needs JavaScript. The rest of the page does not.</p></noscript>
<div id="lanes"></div>
</section>
<section class="card" id="detail" aria-live="polite" hidden></section>
)";

}  // namespace

std::string render_html(const Report& report) {
    const std::vector<Episode> episodes = worst_episodes(report, max_episodes);
    Page page{
        .title = "wbtrace: " + report.verdict, .body = html_summary(report), .style = assets::report_style};
    if (!report.intervals.empty()) {
        page.body += timeline_frame;
        page.script = assets::report_script;
        page.data = timeline_data(report, episodes);
    }
    page.body += html_tables(report, episodes);
    return render_page(page);
}

}  // namespace wbt
