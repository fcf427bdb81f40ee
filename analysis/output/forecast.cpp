#include "analysis/output/forecast.h"

#include <fmt/core.h>

#include "analysis/output/text_table.h"
#include "analysis/report/parts.h"
#include "analysis/report/words.h"

namespace wbt {
namespace {

std::string bytes_words(double bytes) {
    return format_bytes(static_cast<std::uint64_t>(std::min(bytes, 0x1p60)));
}

// Rounded to two digits, and no wider for that.
std::pair<double, double> shown_range(const Estimate& estimate) {
    const auto step = [](double ms) {
        return std::pow(10, std::max(std::floor(std::log10(std::max(ms, 1.0))) - 1, 0.0));
    };
    const double low = std::round(estimate.low_ms() / step(estimate.low_ms())) * step(estimate.low_ms());
    return {low, Estimate::high_from(low)};
}

std::string range_words(const Estimate& estimate) {
    const auto [low, high] = shown_range(estimate);
    if (high >= 1000) return fmt::format("{} to {}", format_ms(low), format_ms(high));
    return low == 0 ? fmt::format("under {} ms", high) : fmt::format("{} to {} ms", low, high);
}

Json estimate_json(const std::optional<Estimate>& estimate) {
    if (!estimate) return nullptr;
    const auto [low, high] = shown_range(*estimate);
    return {{"low_ms", low}, {"high_ms", high}};
}

Json commit_figures_json(const CommitFigures& figures) {
    const auto figure = [](std::optional<double> ms) { return ms ? Json(rounded(*ms)) : Json(nullptr); };
    Json shares = Json::object();
    for (const Cause cause : shown_causes)
        shares[std::string(name_of(cause))] = rounded(figures.shares[cause]);
    return {{"worst_ms", figure(figures.worst_ms)},
            {"p99_ms", figure(figures.p99_ms)},
            {"sync_p99_ms", figure(figures.sync_p99_ms)},
            {"blame_shares", shares}};
}

}  // namespace

std::string remedy_words(const Report& report, const Incident& incident) {
    if (!incident.headroom) return {};
    const Headroom& headroom = *incident.headroom;
    const DiskTotals& disk = report.disks[headroom.disk];
    if (!headroom.faster_helps) return "whether a faster disk would have helped is not known";
    if (!*headroom.faster_helps) return "a faster disk would not have helped";
    if (largest_first(sum_by_cause(incident.culprits))[0] == Cause::device)
        return "a disk that keeps its speed would have helped";
    return disk.cap_bytes_per_s || disk.cap_requests_per_s ? "a higher cap would have helped"
                                                           : "a faster disk would have helped";
}

std::string headroom_words(const Report& report, const Incident& incident) {
    if (!incident.headroom || incident.storage == false) return {};
    const Headroom& headroom = *incident.headroom;
    const DiskTotals& disk = report.disks[headroom.disk];
    const bool is_at_best = headroom.bytes_per_s() >= 0.85 * disk.most_bytes_per_s;
    return fmt::format(
        "{} was asked for {} and took {} over it: {}/s, {}{}. It had work for {} of the run; {}", disk.name,
        bytes_words(headroom.bytes), format_ms(1000 * headroom.busy_s), bytes_words(headroom.bytes_per_s()),
        is_at_best ? "about the most that it has shown"
                   : fmt::format("and it has shown {}/s", bytes_words(disk.most_bytes_per_s)),
        disk.had_long_queue ? "" : ", though it never had a long queue",
        percent_words(std::min(disk.busy_s, report.duration_s), report.duration_s),
        remedy_words(report, incident));
}

std::string estimate_words(const Incident& incident) {
    if (!incident.without_culprit) return {};
    const std::string without = range_words(*incident.without_culprit);
    const Origin& top = *incident.culprits.at(0).origin;
    const std::string start = fmt::format(
        "the worst commit would have been {} without {}", without,
        top.process ? "this work of " + task_words(*top.process, top.task)
                    : "the " + std::string(top.cause == Cause::device ? "device's slowness" : "limit"));
    // To check a device cures nothing.
    if (!incident.with_advice || top.cause == Cause::device) return start;
    const std::string advice = incident.advice.size() == 1 ? "that advice" : "the first advice";
    const std::string with = range_words(*incident.with_advice);
    return start + (with == without ? ", or with " + advice : fmt::format(", and {} with {}", with, advice));
}

Json forecast_json(const Report& report, const Incident& incident) {
    Json disk;
    if (const auto& headroom = incident.headroom) {
        const DiskTotals& totals = report.disks[headroom->disk];
        disk = {{"name", totals.name},
                {"asked_bytes", std::round(headroom->bytes)},
                {"busy_s", rounded(headroom->busy_s)},
                {"bytes_per_s", std::round(headroom->bytes_per_s())},
                {"most_bytes_per_s", std::round(totals.most_bytes_per_s)},
                {"faster_disk_helps", or_null(headroom->faster_helps)}};
    }
    return {{"disk", disk},
            {"estimates",
             {{"without_top_culprit", estimate_json(incident.without_culprit)},
              {"with_first_advice", estimate_json(incident.with_advice)}}}};
}

std::string likeness_table(const Likeness& likeness) {
    const CommitFigures &original = likeness.original, &twin = likeness.twin;
    std::vector<Cells> rows{{"", "original", "twin"}};
    const auto add = [&](const char* label, auto figure) {
        const auto cell = [&](const CommitFigures& side) {
            return side.*figure ? format_ms(*(side.*figure)) : "-";
        };
        rows.push_back({label, cell(original), cell(twin)});
    };
    add("worst commit", &CommitFigures::worst_ms);
    add("p99", &CommitFigures::p99_ms);
    if (!original.p99_ms && original.sync_p99_ms) add("p99 of the log's syncs", &CommitFigures::sync_p99_ms);
    for (const Cause cause : shown_causes) {
        const auto cell = [&](const CommitFigures& side) {
            return std::ranges::max(side.shares) > 0 ? percent_words(side.shares[cause], 1) : "-";
        };
        if (std::max(original.shares[cause], twin.shares[cause]) >= 0.01)
            rows.push_back({std::string(label_of(cause)), cell(original), cell(twin)});
    }
    return table_text(table_lines({{19, true, 2}, {10}, {10}}, rows));
}

Json likeness_json(const Likeness& likeness) {
    return {{"reproduced", or_null(likeness.reproduced)},
            {"verdict", likeness.verdict},
            {"changed", likeness.changed},
            {"original", commit_figures_json(likeness.original)},
            {"twin", commit_figures_json(likeness.twin)},
            {"fitted", likeness.fitted},
            {"not_fitted", likeness.not_fitted}};
}

}  // namespace wbt
