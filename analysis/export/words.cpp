#include "analysis/export/words.h"

#include <fmt/core.h>

#include <cmath>

#include "analysis/trace/postgres_files.h"

namespace wbt {

PerCause<double> ms_by_cause(const std::vector<Part>& parts) {
    PerCause<double> ms{};
    for (const Part& part : parts) ms[static_cast<std::size_t>(part.origin->cause)] += part.ms;
    return ms;
}

std::string process_words(const Process& process) {
    return fmt::format("{}[{}]", process.role.empty() ? process.comm : process.role, process.pid);
}

std::string cause_words(const Origin& origin) {
    const std::string label(label_of(origin.cause));
    return origin.detail.empty() ? label : fmt::format("{} ({})", label, origin.detail);
}

std::string source_words(const Metadata& metadata, const Part& part) {
    const Origin& origin = *part.origin;
    std::string words = part.bytes > 0 ? format_bytes(part.bytes) : "";
    const auto add = [&](std::string_view joint, const std::string& more) {
        if (!more.empty()) words += (words.empty() ? "" : std::string(joint)) + more;
    };
    add(" of ", file_label(metadata, origin.path));
    if (origin.process) {
        const std::string_view verb = origin.cause == Cause::kernel_writeback ? "dirtied by"
                                      : origin.cause == Cause::lock           ? "held by"
                                                                              : "by";
        add(", ", fmt::format("{} {}", verb, process_words(*origin.process)));
    }
    if (part.own) add(" ", origin.process ? "itself" : "(its own)");
    if (part.inferred) add(" ", "(inferred)");
    return words;
}

std::string call_words(const Metadata& metadata, const Site& site) {
    return site.path.empty() ? site.call : fmt::format("{}({})", site.call, file_label(metadata, site.path));
}

std::string percent_words(double part, double whole) {
    const double percent = whole > 0 ? 100 * part / whole : 0;
    return percent > 0 && percent < 0.5 ? "<1%" : fmt::format("{:.0f}%", percent);
}

std::string count_words(double count) {
    if (count < 100 && count != std::round(count)) return fmt::format("{:.1f}", count);
    std::string digits = fmt::format("{:.0f}", count);
    for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
    return digits;
}

}  // namespace wbt
