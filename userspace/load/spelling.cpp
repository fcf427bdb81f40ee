#include "userspace/load/options.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "analysis/base/text.h"

namespace wbt::load {
namespace {

struct Named {
    std::string_view name;
    std::uint64_t value;
};

constexpr std::array flag_names{Named{"wait_before", SYNC_FILE_RANGE_WAIT_BEFORE},
                                Named{"write", SYNC_FILE_RANGE_WRITE},
                                Named{"wait_after", SYNC_FILE_RANGE_WAIT_AFTER}};

// The units are in falling order, and the last is 1.
std::string in_largest_unit(std::uint64_t amount, std::span<const Named> units) {
    if (amount == 0) return "0";
    const Named& unit =
        *std::ranges::find_if(units, [&](const Named& named) { return amount % named.value == 0; });
    return fmt::format("{}{}", amount / unit.value, unit.name);
}

}  // namespace

std::string spell_size(std::uint64_t bytes) {
    return in_largest_unit(bytes,
                           std::array{Named{"GB", gib}, Named{"MB", mib}, Named{"kB", kib}, Named{"B", 1}});
}

std::string spell_duration(Micros time) {
    return in_largest_unit(time, std::array{Named{"min", 60 * second}, Named{"s", second},
                                            Named{"ms", millisecond}, Named{"us", 1}});
}

Result<std::optional<unsigned>> parse_sync_flags(std::string_view text) {
    std::string list = to_lower(trim(text));
    if (list == "auto") return std::nullopt;
    if (list == "none") return 0U;
    if (list.size() == 1 && list[0] >= '0' && list[0] <= '7') return static_cast<unsigned>(list[0] - '0');
    std::ranges::replace_if(
        list, [](char letter) { return letter == '|' || letter == '+' || letter == ' '; }, ',');
    std::ranges::replace(list, '-', '_');
    const auto refusal =
        fail_usage(fmt::format("'{}' is not a list of sync_file_range's flags", text),
                   "join any of wait_before, write and wait_after with commas, or give none");
    unsigned flags = 0;
    for (std::string_view word : split(list, ',')) {
        if (constexpr std::string_view prefix = "sync_file_range_"; word.starts_with(prefix)) {
            word.remove_prefix(prefix.size());
        }
        const auto* const flag = std::ranges::find(flag_names, word, &Named::name);
        if (flag == flag_names.end()) return refusal;
        flags |= flag->value;
    }
    if (flags == 0) return refusal;
    return flags;
}

std::string spell_sync_flags(std::optional<unsigned> flags) {
    if (!flags) return "auto";
    std::string list;
    for (const Named& flag : flag_names) {
        if ((*flags & flag.value) != 0) list += fmt::format("{}{}", list.empty() ? "" : ",", flag.name);
    }
    return list.empty() ? "none" : list;
}

}  // namespace wbt::load
