// What the profiles' advice from logs alone has in common.
#pragma once

#include "analysis/base/text.h"
#include "analysis/report/report.h"

namespace wbt {

// The sum of a server's notices of one kind; null when its log has none.
inline const LogNotice* notices_of(const Report& report, std::string_view server, std::string_view kind) {
    const auto found = std::ranges::find_if(
        report.logs.kinds, [&](const LogNotice& one) { return one.server == server && one.kind == kind; });
    return found == report.logs.kinds.end() ? nullptr : &*found;
}

inline std::optional<double> logged_figure(const Report& report, const std::string& server,
                                           const std::string& name) {
    const auto figures = report.logs.figures.find(server);
    if (figures == report.logs.figures.end() || !figures->second.contains(name)) return std::nullopt;
    return figures->second.at(name);
}

}  // namespace wbt
