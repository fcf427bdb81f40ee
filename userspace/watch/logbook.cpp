#include "userspace/watch/logbook.h"

#include <fmt/chrono.h>

#include "analysis/output/text_table.h"
#include "analysis/report/words.h"

namespace wbt::watch {
namespace {

// The trace that holds the most of it speaks for it.
void absorb(Entry& known, Entry more) {
    const Span dates{std::min(known.dates.from, more.dates.from), std::max(known.dates.to, more.dates.to)};
    const bool ongoing = std::ranges::all_of(std::array{&known, &more}, [&](const Entry* view) {
        return view->ongoing || view->dates.to < dates.to - second;
    });
    const double worst_ms = std::max(known.worst_ms, more.worst_ms);
    // Only the earlier one is sure to have seen how it began, and so who caused it.
    const double held_ms = std::max(known.held_ms, more.held_ms);
    if (more.held_ms > known.held_ms && more.dates.from < known.dates.from + second) known = std::move(more);
    known.dates = dates, known.ongoing = ongoing, known.worst_ms = worst_ms, known.held_ms = held_ms;
}

std::string local_date(Micros unix_time) {
    return fmt::format("{:%Y-%m-%d %H:%M:%S %Z}", fmt::localtime(unix_time / second));
}

std::string lasted_words(const Entry& entry) {
    const double length_s = to_seconds(entry.dates.length());
    return entry.ongoing ? fmt::format("over {:.0f} s", std::floor(length_s))
                         : fmt::format("{:.0f} s", length_s);
}

std::string entries_table(const std::vector<Entry>& entries) {
    std::vector<Cells> rows{{"started", "lasted", "held up", "clients", "on", "because of", "trace"}};
    for (const Entry& entry : entries) {
        const std::string& role = entry.victim.role;
        rows.push_back({local_date(entry.dates.from), lasted_words(entry), format_ms(entry.held_ms),
                        std::to_string(entry.clients) + (role.empty() ? "" : printable(" (" + role + ")")),
                        printable(entry.victim.mount),
                        (entry.share > 0 ? percent_words(entry.share, 1) + " " : "") +
                            printable(culprit_words(entry.cause, entry.culprit)),
                        printable(entry.trace.substr(entry.trace.rfind('/') + 1))});
    }
    const TextColumn figure{.gap = 2}, text{.left = true, .gap = 2};
    return table_text(table_lines({{.left = true, .gap = 0}, figure, figure, text, text, text, text}, rows));
}

std::string offenders_table(const std::vector<Offender>& offenders) {
    std::vector<Cells> rows{{"incidents", "held up", "because of", "when"}};
    for (const Offender& offender : offenders) {
        rows.push_back({std::to_string(offender.dates.size()), format_ms(offender.held_ms),
                        printable(culprit_words(offender.cause, offender.culprit)),
                        offender.recurrence ? offender.recurrence->words
                                            : (offender.dates.size() > 1 ? "last at " : "") +
                                                  local_date(offender.dates.back())});
    }
    const TextColumn text{.left = true, .gap = 2};
    return table_text(table_lines({{.gap = 0}, {.gap = 2}, text, text}, rows));
}

Json offender_json(const Offender& offender) {
    const std::optional<Recurrence>& recurs = offender.recurrence;
    return {{"cause", name_of(offender.cause)},
            {"culprit", or_null(offender.culprit)},
            {"incidents", offender.dates.size()},
            {"held_up_ms", rounded(offender.held_ms)},
            {"worst_ms", rounded(offender.worst_ms)},
            {"first_at", iso_date(offender.dates.front())},
            {"last_at", iso_date(offender.dates.back())},
            {"recurrence",
             recurs ? Json{{"period_s", rounded(to_seconds(recurs->period))}, {"words", recurs->words}}
                    : Json()}};
}

}  // namespace

std::vector<Entry> each_once(std::vector<Entry> entries) {
    std::ranges::stable_sort(entries, {}, [](const Entry& entry) { return entry.dates.from; });
    std::vector<Entry> distinct;
    std::map<std::pair<std::string, std::string>, std::size_t> latest;  // by host and mount
    for (Entry& entry : entries) {
        const auto [place, is_first] = latest.try_emplace({entry.host, entry.victim.mount});
        if (!is_first && is_same_incident(distinct[place->second].dates, entry.dates)) {
            absorb(distinct[place->second], std::move(entry));
        } else {
            place->second = distinct.size();
            distinct.push_back(std::move(entry));
        }
    }
    return distinct;
}

Logbook logbook_of(std::vector<Entry> entries, std::size_t traces) {
    Logbook logbook{traces, each_once(std::move(entries))};
    std::map<std::pair<Cause, std::string>, Offender> offenders;
    for (const Entry& entry : logbook.entries) {
        Offender& offender =
            offenders.try_emplace({entry.cause, entry.culprit}, Offender{entry.cause, entry.culprit})
                .first->second;
        offender.dates.push_back(entry.dates.from);
        offender.held_ms += entry.held_ms;
        offender.worst_ms = std::max(offender.worst_ms, entry.worst_ms);
    }
    for (auto& [name, offender] : offenders) {
        offender.recurrence = recurrence_of(offender.dates);
        logbook.offenders.push_back(std::move(offender));
    }
    std::ranges::stable_sort(logbook.offenders, std::greater{}, &Offender::held_ms);
    return logbook;
}

std::string logbook_text(const Logbook& logbook) {
    const std::string traces = counted(logbook.traces, "trace");
    if (logbook.entries.empty()) return fmt::format("No incident in {}.\n", traces);
    return fmt::format("{}\n{} in {}, by cause and culprit:\n\n{}", entries_table(logbook.entries),
                       counted(logbook.entries.size(), "incident"), traces,
                       offenders_table(logbook.offenders));
}

Json logbook_json(const Logbook& logbook) {
    return {{"schema", json_schema},
            {"traces", logbook.traces},
            {"incidents", list_of(logbook.entries, entry_json)},
            {"culprits", list_of(logbook.offenders, offender_json)}};
}

}  // namespace wbt::watch
