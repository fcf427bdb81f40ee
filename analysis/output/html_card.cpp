// The data of the card beside the timeline: incidents, stalls, and whose traffic the disks served.
#include <fmt/core.h>

#include <unordered_map>

#include "analysis/output/html_parts.h"

namespace wbt {
namespace {

constexpr std::size_t max_stalls = 1000;
constexpr std::size_t max_parts = 5;
constexpr std::size_t max_frames = 24;
// Past these, a column's traffic is given by cause alone.
constexpr std::size_t max_senders = 24'000, max_sender_texts = 4000;

// Names, stacks and advice repeat from stall to stall, so each text is stored once.
class Texts {
  public:
    std::size_t line(std::string_view untrusted) { return intern(printable(untrusted)); }

    std::size_t stack(const StackRef& stack) {
        std::string lines;
        for (std::size_t at = 0; stack && at < std::min(stack->frames.size(), max_frames); ++at) {
            lines += printable(stack->frames[at]) + '\n';
        }
        return intern(lines);
    }

    bool has(std::string_view untrusted) const { return numbers_.contains(printable(untrusted)); }

    const std::vector<std::string>& all() const { return texts_; }

  private:
    std::size_t intern(const std::string& text) {
        const auto [entry, added] = numbers_.try_emplace(text, texts_.size());
        if (added) texts_.push_back(text);
        return entry->second;
    }

    std::unordered_map<std::string, std::size_t> numbers_;
    std::vector<std::string> texts_;
};

Json lines_data(const Lines& lines, Texts& texts) {
    return list_of(lines, [&](const Line& line) {
        return Json::array({texts.line(line.label), texts.line(line.words), line.share,
                            line.part ? colour_of(*line.part) : "", texts.line(line.paste),
                            list_of(line.notes, [&](const std::string& note) { return texts.line(note); })});
    });
}

Json stall_data(const Report& report, const Stall& stall, Texts& texts) {
    Lines lines = blame_lines(report.metadata, stall.blame, stall.duration_ms, max_parts, true);
    lines.push_back({"waited for", waits_words(stall, 1.0 / 200)});
    return {{"start", to_the_ms(stall.start_s)},
            {"ms", compact(stall.duration_ms)},
            {"process", texts.line(task_words(*stall.site->process, stall.site->task))},
            {"call", texts.line(call_words(report.metadata, *stall.site))},
            {"note", texts.line(stall.unfinished ? "unfinished"
                                : stall.inferred ? "inferred"
                                                 : "")},
            {"own", !stall.blame.empty() && stall.blame[0].is_by_itself()},
            {"lines", lines_data(lines, texts)},
            {"stack", texts.stack(stall.stack)}};
}

// The longest stall of each incident, then the longest of the rest; longest first.
std::vector<const Stall*> shown_stalls(const Report& report, const std::vector<const Incident*>& incidents) {
    std::vector<bool> wanted(report.stalls.size());
    for (const Incident* incident : incidents) {
        const auto longest = std::ranges::find_if(report.stalls, [&](const Stall& stall) {
            return stall.start_s < incident->end_s &&
                   stall.start_s + stall.duration_ms / 1000 > incident->start_s;
        });
        if (longest != report.stalls.end()) wanted[longest - report.stalls.begin()] = true;
    }
    auto spare = static_cast<std::ptrdiff_t>(max_stalls) - std::count(wanted.begin(), wanted.end(), true);
    std::vector<const Stall*> shown;
    for (std::size_t at = 0; at < wanted.size(); ++at) {
        if (wanted[at] || spare-- > 0) shown.push_back(&report.stalls[at]);
    }
    return shown;
}

std::string mark_words(const Report& report, const Incident& incident) {
    if (incident.culprits.empty()) {
        if (report.metadata.traced) return incident.storage == false ? "not storage" : "cause not seen";
        return incident.episode ? phase_words(report, *report.worst_of(incident)) : "";
    }
    const Part& top = incident.culprits[0];
    const Origin& origin = *top.origin;
    if (top.is_own_price()) return "own flushes";
    if (origin.cause != Cause::app_flush || !origin.process) return std::string(label_of(origin.cause));
    return fmt::format("flush by {}", origin.process->role_or_comm());
}

Json incident_data(const Report& report, const Incident& incident, Texts& texts) {
    const Interval* worst = report.worst_of(incident);
    return {{"number", report.number_of(incident)},
            {"start", to_the_ms(incident.start_s)},
            {"end", to_the_ms(incident.end_s)},
            {"at", to_the_ms(worst ? (worst->start_s + worst->end_s) / 2
                                   : (incident.start_s + incident.end_s) / 2)},
            {"title", texts.line(incident_title(report, incident))},
            {"mark", texts.line(mark_words(report, incident))},
            {"colour", incident.culprits.empty() ? "muted" : colour_of(incident.culprits[0])},
            {"lines", lines_data(story_lines(report, {&incident}, false), texts)}};
}

// The columns of incidents come first, so that they are the last to lose their names.
Json senders_data(const Report& report, const std::vector<Column>& columns, Texts& texts) {
    std::vector<Json> data(columns.size(), Json::array());
    const std::size_t most_texts = texts.all().size() + max_sender_texts;
    std::size_t count = 0;
    for (const bool in_incident : {true, false}) {
        for (std::size_t at = 0; at < columns.size() && count < max_senders; ++at) {
            if (std::ranges::any_of(columns[at], &Interval::spike) != in_incident) continue;
            std::map<std::pair<std::size_t, Cause>, double> sums;
            for (const Interval& interval : columns[at]) {
                for (const auto& [origin, bytes] : interval.senders) {
                    const std::string words = part_words(report.metadata, {.origin = origin});
                    if (texts.all().size() < most_texts || texts.has(words))
                        sums[{texts.line(words), origin->cause}] += bytes;
                }
            }
            for (const auto& [sender, bytes] : sums)
                data[at].push_back({sender.first, static_cast<int>(sender.second), compact(bytes / mib)});
            count += sums.size();
        }
    }
    return data;
}

}  // namespace

void add_card_data(Json& data, const Report& report, const std::vector<Column>& columns,
                   const std::vector<const Incident*>& incidents) {
    Texts texts;
    data["incidents"] =
        list_of(incidents, [&](const Incident* one) { return incident_data(report, *one, texts); });
    data["stalls"] = list_of(shown_stalls(report, incidents),
                             [&](const Stall* one) { return stall_data(report, *one, texts); });
    data["senders"] = senders_data(report, columns, texts);
    data["texts"] = texts.all();
}

}  // namespace wbt
