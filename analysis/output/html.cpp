
#include "analysis/output/html_parts.h"
#include "analysis/output/page.h"

namespace wbt {

namespace assets {
extern const std::string_view report_style, report_script;
}

namespace {

constexpr std::string_view timeline_frame = R"(<div id="stage">
<section class="card" id="timeline">
<div class="heading"><h2>Timeline</h2>
<span class="buttons"><button id="previous" aria-label="Previous incident">&lsaquo; Incident</button>
<button id="next" aria-label="Next incident">Incident &rsaquo;</button>
<button id="earlier" aria-label="Pan to earlier">&larr;</button>
<button id="later" aria-label="Pan to later">&rarr;</button>
<button id="zoom-out" aria-label="Zoom out">&minus;</button>
<button id="zoom-in" aria-label="Zoom in">+</button> <button id="zoom-reset">Whole run</button></span></div>
<noscript><p class="notice">The timeline needs JavaScript. The rest of the page does not.</p></noscript>
<div id="lanes" tabindex="0" role="group" aria-label="Timeline" aria-describedby="hint"></div>
<p class="muted" id="hint">Click or tap a moment, or drag across a span. The address keeps the view, so it can be
sent on. Keys: &larr; &rarr; move, with Shift they widen; Enter zooms to the selection; + &minus; 0 zoom; N and P go
to incidents; Esc clears.</p>
</section>
<section class="card" id="detail" aria-live="polite" tabindex="0" hidden></section>
</div>
)";

}  // namespace

std::string render_html(const Report& report) {
    Page page{
        .title = "wbtrace: " + report.verdict, .body = html_summary(report), .style = assets::report_style};
    if (!report.intervals.empty()) {
        page.body += timeline_frame;
        page.script = assets::report_script;
        page.data = timeline_data(report);
    }
    page.body += html_tables(report);
    return render_page(page);
}

}  // namespace wbt
