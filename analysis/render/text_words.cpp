#include "analysis/render/text_words.h"

#include <fmt/core.h>

#include "analysis/trace/cgroup_owner.h"

namespace wbt {

std::string in_colour(std::string_view text, Cause cause, const TextStyle& style) {
    constexpr PerCause<int> palette{244, 166, 32, 36, 178, 175, 160, 74, 101};
    if (!style.colour) return std::string(text);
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

}  // namespace wbt
