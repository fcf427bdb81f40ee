#include "analysis/output/text_words.h"

#include <fmt/core.h>

#include <cmath>

#include "analysis/base/dates.h"
#include "analysis/import/progress_line.h"
#include "analysis/trace/cgroup_owner.h"

namespace wbt {

std::string in_colour(std::string_view text, Cause cause, const TextStyle& style) {
    constexpr PerCause<int> palette{244, 166, 32, 36, 74, 175, 178, 220};
    if (!style.colour || cause == Cause::cpu) return std::string(text);
    return fmt::format("\x1b[38;5;{}m{}\x1b[0m", palette[static_cast<std::size_t>(cause)], text);
}

std::string in_bold(std::string_view text, const TextStyle& style) {
    return style.colour ? fmt::format("\x1b[1m{}\x1b[0m", text) : std::string(text);
}

std::string cgroup_words(const Process& process) {
    const CgroupOwner owner = owner_of_cgroup(process.cgroup);
    if (!owner.container.empty()) return " in container " + owner.container;
    if (!owner.unit.empty()) return " in " + owner.unit;
    return process.cgroup.size() > 1 ? " in cgroup " + process.cgroup : "";
}

std::string tool_time_words(const Interval& interval) {
    const auto line = interval.load ? ProgressParser().parse(interval.load->line) : std::nullopt;
    if (!line || line->clock() != LogClock::relative ||
        std::abs(to_seconds(line->time) - interval.end_s) < 0.5)
        return "";
    return fmt::format("the load's own second {}", to_seconds(line->time));
}

std::string checkpoint_time_words(const Report& report, const Checkpoint& checkpoint) {
    const Metadata& metadata = report.metadata;
    if (!report.intervals.empty() || metadata.start_unix == 0)
        return fmt::format("{:.1f} s", checkpoint.start_s);
    return format_date(metadata.start_unix + std::llround(checkpoint.start_s * second)) + " UTC ";
}

}  // namespace wbt
