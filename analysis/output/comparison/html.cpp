#include <fmt/core.h>

#include "analysis/output/comparison/formats.h"
#include "analysis/output/comparison/pieces.h"
#include "analysis/output/page.h"

namespace wbt::compare {
namespace {

constexpr std::string_view style = R"(
.before { color: var(--before); }
.after { color: var(--after); }
.swatch { background: currentColor; }
.better { color: var(--journal); font-weight: 650; }
.worse { color: var(--kernel_writeback); font-weight: 650; }
.rose, .fell { font-weight: 650; }
.inconclusive { color: var(--muted); }
.chart { position: relative; max-width: 720px; margin: 0; padding: 8px 18px 0 66px; font-size: 13px; }
.chart > svg { display: block; width: 100%; height: 220px; overflow: visible; }
.chart span { display: block; text-align: center; }
.chart .across { margin-top: 22px; }
.chart .up { position: absolute; top: 8px; left: 0; height: 220px; writing-mode: vertical-rl; rotate: 180deg; }
.overlay * { vector-effect: non-scaling-stroke; }
.overlay path, .overlay line { stroke: var(--rule); }
.overlay text { fill: var(--muted); }
.overlay polygon, .overlay circle { fill: currentColor; fill-opacity: 0.35; stroke: currentColor; }
.overlay polyline { fill: none; stroke: currentColor; stroke-width: 1.5; opacity: 0.75; }
.columns { grid-template-columns: repeat(auto-fit, minmax(min(360px, 100%), 1fr)); }
.dots { width: 200px; vertical-align: middle; }
)";

constexpr std::string_view legend = R"(<p class="muted"><span class="swatch before"></span>before &nbsp; )"
                                    R"(<span class="swatch after"></span>after</p>)";

std::string chart_card(std::string_view heading, const std::string& svg) {
    return html_section(heading, svg.empty() ? svg : std::string(legend) + svg);
}

std::string metric_table(const Comparison& comparison) {
    std::vector<std::vector<std::string>> cells;
    for (const Row& row : rows_of(comparison)) {
        if (row.metric == nullptr) {
            cells.push_back({"<b>" + html_text(row.label) + "</b>", "", "", "", "", "", ""});
            continue;
        }
        cells.push_back({html_text(row.label), row.before, row.after, row.change, row.interval,
                         fmt::format(R"(<span class="{0}">{0}</span>)", row.verdict),
                         run_dots(row.metric->samples)});
    }
    return html_table({"", ">Before", ">After", ">Change", ">Interval", "Verdict", "Each run, from 0"},
                      cells);
}

std::string difference_table(const Comparison& comparison) {
    std::vector<std::vector<std::string>> cells;
    for (const auto& [name, before, after] : comparison.differences) {
        cells.push_back({html_text(name), html_text(values_text(before)), html_text(values_text(after))});
    }
    return html_table({"", "Before", "After"}, cells);
}

}  // namespace

std::string comparison_html(const Comparison& comparison) {
    std::string body = fmt::format("<div class=\"masthead\"><b>wbtrace compare</b></div>\n<h1>{}</h1>\n",
                                   html_text(headline(comparison)));
    for (const std::string& warning : comparison.warnings)
        body += "<p class=\"notice\">" + html_text(warning) + "</p>\n";
    body += "<section class=\"card\">\n";
    for (const std::string& words : summary_paragraphs(comparison))
        body += "<p>" + html_text(words) + "</p>\n";
    body += "</section>\n<div class=\"columns\">\n";
    const bool has_load = comparison.before[0].figures.contains("tps");
    const std::string subject = has_load ? "Latency" : "Sync call latency";
    body += chart_card(subject, density_chart(comparison, &Run::latency_ms, "latency, ms (log scale)",
                                              has_load ? "share of transactions" : "share of sync calls"));
    body += chart_card(subject + " by percentile", percentile_chart(comparison));
    body += chart_card("Throughput of each second",
                       density_chart(comparison, &Run::interval_tps, "transactions a second (log scale)",
                                     "share of seconds"));
    body += "</div>\n";
    body +=
        html_section("Metrics", fmt::format("{}{}<p class=\"muted\">{}</p>\n", legend,
                                            metric_table(comparison), html_text(method_note(comparison))));
    body += html_section("What differs between the sides", difference_table(comparison));
    return render_page({.title = "wbtrace compare: " + headline(comparison), .body = body, .style = style});
}

}  // namespace wbt::compare
