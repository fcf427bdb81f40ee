#include "userspace/tune/summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/base/text.h"
#include "analysis/output/formats.h"
#include "analysis/output/text_table.h"
#include "userspace/sys/machine.h"

namespace wbt::tune {
namespace {

std::vector<std::string> warnings_about(const TuneResult& result) {
    std::vector<std::string> warnings;
    if (result.untried > 0) {
        warnings.push_back(
            fmt::format("{} of the pacings were not tried, and the settings that depend on them are "
                        "left out. Try a longer --duration or a smaller --checkpoint-size.",
                        result.untried));
    } else if (result.rounds < 2) {
        warnings.emplace_back(
            "Only one round was complete, so a single disturbance may have decided a setting. "
            "Try a longer --duration.");
    }
    if (const double unpaced_s = result.measured.front().checkpoint_s(); unpaced_s < 0.1) {
        warnings.push_back(
            fmt::format("An unpaced checkpoint took only {}, which few commits can meet. Try a larger "
                        "--checkpoint-size.",
                        format_ms(unpaced_s * 1000)));
    }
    return warnings;
}

std::optional<bool> reproduces(const twin::Twin& twin, const TuneResult& result) {
    const auto& original = twin.traced.figures.worst_ms;
    if (!original || twin.gaps.contains(twin::Gap::no_stall)) return {};
    return twin::is_alike(*original, result.measured.front().worst_ms());
}

void conclude_for(const twin::Twin& twin, Summary& summary) {
    const std::vector<Measured>& measured = summary.result.measured;
    summary.recommendations = recommend_for(twin, measured);
    summary.too_small = why_too_small(twin, measured, summary.options.target_latency);
    if (reproduces(twin, summary.result) == false) {
        summary.warnings.push_back(
            fmt::format("The twin does not reproduce the stall: as traced its worst commit was {}, against "
                        "the original's {}. "
                        "The settings may not do the same for the server.",
                        format_ms(measured.front().worst_ms()), format_ms(*twin.traced.figures.worst_ms)));
    }
    if (!lists("postgres rocksdb", twin.traced.server)) {
        summary.warnings.emplace_back(
            "No setting is known by which this program paces its writes. The row for bounded "
            "shows what a change to its code could do.");
    } else if (summary.recommendations.empty() && summary.result.untried == 0) {
        summary.warnings.emplace_back("No setting was clearly better than the traced ones.");
    }
    if (twin.load.data.left_dirty > twin.load.data.listed_bytes() / 10) {
        summary.warnings.push_back(
            fmt::format("No pacing of the checkpoint reaches the {} that others had left dirty.",
                        format_bytes(twin.load.data.left_dirty)));
    }
}

Json like_json(const Summary& summary) {
    if (!summary.options.like) return nullptr;
    const twin::Twin& twin = *summary.options.like;
    return {{"reproduced", or_null(reproduces(twin, summary.result))},
            {"original_worst_ms", or_null(twin.traced.figures.worst_ms)},
            {"disk_too_small", !summary.too_small.empty()},
            {"fitted", twin::fitted_sentences(twin.load)},
            {"not_fitted", twin::gap_sentences(twin)}};
}

// Worst commits differ by orders of magnitude, so the bar is logarithmic.
std::string table(const std::vector<Measured>& measured, std::size_t width) {
    constexpr std::size_t figures_width = 70;
    const double least_ms = std::ranges::min(measured, {}, &Measured::worst_ms).worst_ms();
    const double most_ms = std::ranges::max(measured, {}, &Measured::worst_ms).worst_ms();
    const auto room = static_cast<double>(std::max(width, figures_width + 2) - figures_width - 2);
    const double marks = std::min(3.0, room / std::max(std::log2(most_ms / least_ms), 1.0));
    std::vector<Cells> rows{{"pacing", "checkpoint", "p50", "p99", "worst"}};
    for (const Measured& row : measured) {
        const double slowdown = row.checkpoint_s() / measured.front().checkpoint_s();
        rows.push_back(
            {row.candidate.name(), fmt::format("{}{:>6.1f}x", format_ms(row.checkpoint_s() * 1000), slowdown),
             format_ms(row.quantile_ms(0.5)), format_ms(row.quantile_ms(0.99)), format_ms(row.worst_ms()),
             std::string(1 + static_cast<std::size_t>(marks * std::log2(row.worst_ms() / least_ms)), '#')});
    }
    return table_text(table_lines({{27, true, 0}, {15}, {8}, {8}, {8}, {.left = true}}, rows));
}

std::string settings_text(const std::vector<Recommendation>& recommendations, std::size_t width) {
    std::string text;
    std::string_view system;
    for (const Recommendation& advice : recommendations) {
        if (std::exchange(system, advice.system) != advice.system) text += fmt::format("\n{}\n", system);
        text += fmt::format("  {}{}{}\n", advice.setting, advice.setting.starts_with("--") ? " " : " = ",
                            advice.value);
        for (const std::string_view clause : split(advice.evidence, ';'))
            text += wrap("      ", trim(clause), width);
    }
    return text;
}

Json trial_json(const Measured& measured) {
    const Candidate& candidate = measured.candidate;
    const Histogram latency = measured.pooled_latency();
    Json rounds = Json::array();
    for (const Trial& trial : measured.trials) {
        rounds.push_back({{"checkpoint_s", trial.checkpoint_s},
                          {"sync_s", trial.sync_s},
                          {"bytes", trial.bytes},
                          {"transactions", trial.latency.count},
                          {"worst_ms", trial.latency.max_ms}});
    }
    return {{"name", candidate.name()},
            {"pacing", load::pacing_names[static_cast<std::size_t>(candidate.pacing)]},
            {"size_bytes", candidate.size == 0 ? Json(nullptr) : Json(candidate.size)},
            {"spread", candidate.spread},
            {"data_layout", load::data_layout_names[static_cast<std::size_t>(candidate.layout)]},
            {"checkpoint_s", measured.checkpoint_s()},
            {"worst_ms", measured.worst_ms()},
            {"latency_ms",
             {{"mean", latency.mean_ms()},
              {"stddev", latency.stddev_ms()},
              {"p50", latency.quantile_ms(0.5)},
              {"p99", latency.quantile_ms(0.99)},
              {"max", latency.max_ms}}},
            {"rounds", rounds}};
}

}  // namespace

Summary summarize(Metadata machine, const TuneOptions& options, TuneResult result) {
    auto warnings = warnings_about(result);
    if (machine.file_systems.front().disks == 0) {
        warnings.emplace_back(
            "This file system has no block device, so the figures may say nothing about a disk. "
            "Give --path a directory on the database's disk.");
    }
    Summary summary{std::move(machine), options, std::move(result), {}, std::move(warnings)};
    if (options.like) {
        conclude_for(*options.like, summary);
    } else {
        const auto memory = read_dirty_memory();
        summary.recommendations =
            recommend(summary.result.measured, options.target_latency,
                      memory ? std::optional(memory->background_threshold) : std::nullopt);
    }
    if (!summary.too_small.empty()) {
        summary.warnings.insert(summary.warnings.begin(),
                                fmt::format("This disk is too small for the load, whatever the pacing: {}. "
                                            "It takes a faster disk, or fewer writes.",
                                            summary.too_small));
    }
    return summary;
}

std::string summary_text(const Summary& summary, std::size_t width) {
    const TuneResult& result = summary.result;
    const auto& like = summary.options.like;
    const std::string original =
        like && like->traced.figures.worst_ms
            ? fmt::format(" The original's worst commit was {}.", format_ms(*like->traced.figures.worst_ms))
            : "";
    std::string text =
        wrap("",
             fmt::format("Checkpoints of {} beside {}, {}. Each figure is the median round's.{}",
                         format_bytes(std::llround(result.measured.front().bytes())),
                         summary.options.rate > 0 ? fmt::format("{} commits a second", summary.options.rate)
                                                  : counted(summary.options.clients, "client"),
                         counted(result.rounds, "round"), original),
             width);
    text += "\n" + table(result.measured, width) + settings_text(summary.recommendations, width) + "\n";
    for (const std::string& warning : summary.warnings) text += wrap("warning: ", warning, width);
    return text + "No setting was changed.\n";
}

std::string summary_json(const Summary& summary) {
    Json recommendations = Json::array();
    for (const Recommendation& advice : summary.recommendations) {
        recommendations.push_back({{"system", advice.system},
                                   {"setting", advice.setting},
                                   {"value", advice.value},
                                   {"evidence", advice.evidence},
                                   {"trial", advice.trial}});
    }
    return dump_json({{"schema", json_schema},
                      {"command", "tune"},
                      {"kernel", summary.machine.kernel},
                      {"file_systems", file_systems_json(summary.machine)},
                      {"duration_s", summary.result.duration_s},
                      {"interrupted", summary.result.interrupted},
                      {"rounds", summary.result.rounds},
                      {"clients", summary.options.clients},
                      {"rate", summary.options.rate},
                      {"target_latency_ms", to_ms(summary.options.target_latency)},
                      {"trials", list_of(summary.result.measured, trial_json)},
                      {"recommendations", recommendations},
                      {"like", like_json(summary)},
                      {"warnings", summary.warnings}}) +
           "\n";
}

}  // namespace wbt::tune
