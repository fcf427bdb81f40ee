#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "analysis/base/text.h"
#include "analysis/output/forecast.h"
#include "analysis/output/log_words.h"
#include "analysis/output/phrases.h"
#include "analysis/output/text_table.h"
#include "analysis/output/victims.h"
#include "analysis/report/parts.h"
#include "analysis/servers/profile.h"
#include "analysis/trace/entities.h"

namespace wbt {
namespace {

constexpr std::size_t most_rows = 5;
constexpr std::size_t most_checkpoints = 20;
constexpr double least_share_shown = 0.03;

std::string in_bold(std::string_view text, const TextStyle& style) {
    return style.colour ? fmt::format("\x1b[1m{}\x1b[0m", text) : std::string(text);
}

// One line for each cause and job: a checkpoint touches many files.
struct Grouped {
    Part part;
    std::size_t more_files = 0;
};

std::vector<Grouped> by_culprit(const std::vector<Part>& parts) {
    std::vector<Grouped> groups;
    for (const Part& part : parts) {
        const Origin& origin = *part.origin;
        const auto group = std::ranges::find_if(groups, [&](const Grouped& known) {
            const Origin& other = *known.part.origin;
            return other.cause == origin.cause && other.detail == origin.detail &&
                   known.part.own == part.own && known.part.sibling == part.sibling &&
                   work_hash(other.process, other.task) == work_hash(origin.process, origin.task) &&
                   work_hash(other.dirtier, nullptr) == work_hash(origin.dirtier, nullptr);
        });
        if (group == groups.end()) {
            groups.push_back({part});
            continue;
        }
        group->part.ms += part.ms;
        group->part.bytes += part.bytes;
        group->more_files += origin.path != group->part.origin->path;
    }
    std::ranges::stable_sort(groups, std::greater{}, [](const Grouped& group) { return group.part.ms; });
    return groups;
}

class TextWriter {
  public:
    TextWriter(const Report& report, const TextStyle& style) : report_(report), style_(style) {}

    std::string write() {
        text_ += in_bold(wrap("", report_.verdict, style_.width), style_);
        write_incidents();
        write_caveats();
        if (report_.waited_ms > 0) write_causes();
        write_stalls();
        write_findings();
        write_spikes();
        write_notices();
        write_checkpoints();
        write_processes();
        write_run();
        write_next_steps();
        if (report_.likeness) write_likeness(*report_.likeness);
        return std::move(text_);
    }

  private:
    void heading(std::string_view title) { text_ += "\n" + in_bold(title, style_) + "\n"; }

    void line(std::string_view lead, std::string_view words) {
        text_ += wrap(lead, printable(words), style_.width);
    }

    void write_incidents() {
        const auto shown = told_incidents(report_, most_rows);
        for (const Incident* incident : shown) {
            heading(incident_words(report_, *incident));
            told_.clear();
            if (!incident->held_up.empty()) line("  held up     ", held_up_words(*incident));
            for (const std::string& queue : queue_lines(report_.metadata, *incident))
                line(std::string(14, ' '), queue);
            if (incident->throttle) line("  throttled   ", throttle_words(*incident->throttle));
            for (const std::string& said : log_lines(*incident)) line("  log says    ", said);
            if (incident->culprits.empty() && report_.metadata.traced)
                line("  because of  ", no_culprit_words(*incident));
            write_blame("because of", incident->culprits, total_ms(incident->culprits), 4, false);
            if (const std::string disk = headroom_words(report_, *incident); !disk.empty())
                line("  disk        ", disk);
            write_new_advice(incident->advice);
            if (incident->without_culprit) line("  estimate    ", estimate_words(*incident));
        }
        if (!shown.empty() && report_.incident_count > shown.size()) {
            text_ += "\n";
            line("", fmt::format("These are the worst {} of {} incidents; --format json lists more.",
                                 shown.size(), report_.incident_count));
        }
    }

    void write_notices() {
        const std::vector<LogNotice> kinds = kinds_beyond(report_, told_incidents(report_, most_rows));
        if (!kinds.empty()) heading("In the server's log");
        for (const LogNotice& kind : kinds) line("  ", notice_words(kind));
    }

    void write_caveats() {
        const std::size_t before = text_.size();
        for (const std::string& cap : cap_sentences(report_)) line("Disk: ", cap);
        for (const BlindSpot& spot : report_.blind_spots) line("Not seen: ", spot.meaning);
        for (const std::string& warning : report_.warnings) line("Warning: ", warning);
        if (text_.size() > before) text_.insert(before, "\n");
    }

    void write_causes() {
        std::vector<Cells> rows{{"", "in stalls", "all waiting"}};
        std::vector<Cause> colours;
        const auto add = [&](std::string_view label, double stalled, double waited) {
            const auto cell = [](double ms, double all_ms) {
                return fmt::format("{} {:>4}", format_ms(ms), percent_words(ms, all_ms));
            };
            rows.push_back(
                {std::string(label), cell(stalled, report_.stalled_ms), cell(waited, report_.waited_ms)});
        };
        double rest_stalled = 0, rest_waited = 0;
        for (const Cause cause : shown_causes) {
            const double stalled = report_.stalled_by_cause[cause];
            const double waited = report_.waited_by_cause[cause];
            if (cause == Cause::kernel_writeback || cause == Cause::app_flush ||
                stalled > least_share_shown * report_.stalled_ms ||
                waited > least_share_shown * report_.waited_ms) {
                add(label_of(cause), stalled, waited);
                colours.push_back(cause);
            } else {
                rest_stalled += stalled;
                rest_waited += waited;
            }
        }
        add("the rest", rest_stalled, rest_waited);
        std::vector<std::string> lines = table_lines({{19, true, 2}, {14, false, 0}, {14, false, 2}}, rows);
        for (std::size_t at = 0; at < colours.size(); ++at)
            lines[at + 1] = in_colour(lines[at + 1], colours[at], style_);
        text_ += "\n" + table_text(lines);
    }

    std::string culprit_line(const Grouped& group, bool with_bytes) const {
        Part part = group.part;
        if (!with_bytes) part.bytes = 0;
        const Origin& origin = *part.origin;
        std::string source = source_words(report_.metadata, part);
        if (group.more_files > 0 && !origin.path.empty()) {
            const std::string file = Servers(report_.metadata).file_label(origin.path);
            source.insert(source.find(file) + file.size(), fmt::format(" and {} more", group.more_files));
        }
        if (origin.process && !part.own) source += cgroup_words(*origin.process);
        return cause_words(origin) + (source.empty() ? "" : ": " + source);
    }

    void write_blame(std::string_view label, const std::vector<Part>& parts, double whole_ms,
                     std::size_t most, bool with_bytes) {
        std::size_t shown = 0;
        for (const Grouped& group : by_culprit(parts)) {
            if (shown == most || (shown > 0 && group.part.ms < least_share_shown * whole_ms)) break;
            line(fmt::format("  {:<12}{:>4} ", shown++ == 0 ? label : "",
                             percent_words(group.part.ms, whole_ms)),
                 culprit_line(group, with_bytes));
            // A session is told once, where it first matters.
            const Origin& origin = *group.part.origin;
            const std::string session =
                group.part.is_by_itself() && !origin.dirtier ? "" : session_words(origin.bytes_task());
            if (!session.empty() &&
                told_.insert(work_hash(origin.dirtier ? origin.dirtier : origin.process, origin.bytes_task()))
                    .second)
                line(std::string(19, ' '), session);
            const StackRef& stack = group.part.origin->user_stack;
            if (!stack || stack->frames.empty()) continue;
            std::string frames;
            for (const std::string& frame : stack->frames)
                frames += (frames.empty() ? "from " : " < ") + frame;
            line(std::string(19, ' '), frames);
        }
    }

    void write_stall(const Stall& stall, std::size_t others) {
        const Site& site = *stall.site;
        line(fmt::format("{:.2f} s  ", stall.start_s),
             fmt::format("{}{} {} {} {}{}{}", task_words(*site.process, site.task),
                         cgroup_words(*site.process), call_words(report_.metadata, site),
                         stall.unfinished ? "had not returned after" : "took", format_ms(stall.duration_ms),
                         stall.inferred ? " (inferred from its sleeps)" : "",
                         others > 0 ? fmt::format("; {} more like it", others) : ""));
        line("  waited for  ", waits_words(stall, least_share_shown));
        write_blame("because of", stall.blame, stall.duration_ms, 4, true);
        write_new_advice(stall.advice);
    }

    void write_new_advice(const std::vector<Advice>& pieces) {
        for (const Advice& advice : pieces) {
            if (std::ranges::count(advised_, advice.action) == 0) write_advice(advice);
        }
    }

    void write_advice(const Advice& advice) {
        advised_.push_back(advice.action);
        line("  try         ", advice.action + ": " + advice.evidence);
        // It is not wrapped, so that it can be pasted.
        if (!advice.line.empty()) text_ += std::string(16, ' ') + printable(advice.line) + "\n";
        line(std::string(14, ' '), "price: " + advice.price);
    }

    void write_stalls() {
        std::vector<std::pair<const Stall*, std::size_t>> stories;
        for (const auto [longest, count] : report_.stall_groups) {
            const Stall& stall = report_.stalls[longest];
            if (stories.size() == most_rows || stall.duration_ms < report_.stalls[0].duration_ms / 20) break;
            stories.emplace_back(&stall, count - 1);
        }
        // Whoever flushes a large file expects to wait. The news is who else did.
        std::stable_partition(stories.begin(), stories.end(), [](const auto& story) {
            return story.first->blame.empty() || !story.first->blame[0].is_by_itself();
        });
        if (!stories.empty()) heading("Worst stalls");
        for (const auto& [stall, others] : stories) {
            if (stall != stories[0].first) text_ += "\n";
            write_stall(*stall, others);
        }
        bool first = true;
        for (const Advice& advice : report_.advice) {
            if (std::ranges::count(advised_, advice.action) > 0) continue;
            if (std::exchange(first, false)) heading("Advice");
            write_advice(advice);
        }
    }

    void write_findings() {
        if (!report_.findings.empty()) heading("Findings");
        for (const Finding& finding : report_.findings) {
            if (finding.site) {
                line(fmt::format("{:.2f} s  ", finding.first_s),
                     fmt::format("{} {}{}", process_words(*finding.site->process),
                                 call_words(report_.metadata, *finding.site),
                                 finding.count > 1 ? fmt::format(", {} times", finding.count) : ""));
            }
            line("  ", finding.meaning);
        }
    }

    std::string spike_words(const Episode& episode) const {
        const Interval& worst = report_.intervals[episode.worst];
        std::string facts;
        const auto add = [&](const std::string& fact) {
            facts += (facts.empty() || fact.empty() ? "" : ", ") + fact;
        };
        if (episode.load_s) add(fmt::format("the load's own second {}", *episode.load_s));
        if (worst.tps()) add(count_words(*worst.tps()) + " tps");
        if (episode.worst_ms > 0) add("latency " + format_ms(episode.worst_ms));
        add(phase_words(report_, worst));
        if (!report_.metadata.traced) return facts;
        return facts + (facts.empty() ? "" : ": ") +
               (worst.culprit ? culprit_line({*worst.culprit}, false) : culprit_words(report_, worst));
    }

    void write_spikes() {
        std::vector<Episode> episodes = worst_episodes(report_, 2 * most_rows);
        if (episodes.empty() || !has_load_intervals()) return;
        std::ranges::sort(episodes, {}, &Episode::first);
        const std::size_t all = report_.episodes.size();
        heading(all > episodes.size() ? fmt::format("Spikes (the worst {} of {})", episodes.size(), all)
                                      : "Spikes");
        for (const Episode& episode : episodes) {
            line(fmt::format("  {:<12}", time_words(report_, episode) + " "), spike_words(episode));
        }
    }

    void write_checkpoints() {
        const std::vector<Checkpoint> shown = worst_checkpoints(report_, most_checkpoints);
        if (shown.empty()) return;
        heading(shown.size() == report_.checkpoints.size()
                    ? "Checkpoints"
                    : fmt::format("Checkpoints (the worst {} of {}; --format json has all)", shown.size(),
                                  report_.checkpoints.size()));
        for (const Checkpoint& checkpoint : shown) {
            // A server's log alone has no second 0 that means anything.
            const std::string date = report_.intervals.empty() ? date_words(report_, checkpoint.start_s) : "";
            const std::string when =
                date.empty() ? fmt::format("{:.1f} s ", checkpoint.start_s) : date + "  ";
            line(fmt::format("  {:<12}", when),
                 checkpoint_words(report_.metadata, checkpoint) +
                     (checkpoint.approximate && checkpoint.knows_write ? "; its times are approximate" : ""));
        }
    }

    bool has_load_intervals() const {
        return std::ranges::any_of(report_.intervals,
                                   [](const Interval& each) { return each.load.has_value(); });
    }

    void write_next_steps() {
        if (!report_.next_steps.empty()) heading("Next");
        for (const auto& [step, command] : report_.next_steps) {
            line("  ", step);
            if (!command.empty()) text_ += "    " + command + "\n";
        }
    }

    void write_likeness(const Likeness& likeness) {
        heading("The twin");
        for (const std::string& words : likeness.fitted) line("  fitted      ", words);
        for (const std::string& words : likeness.not_fitted) line("  not fitted  ", words);
        text_ += "\n" + likeness_table(likeness) + "\n" +
                 in_bold(wrap("", printable(likeness.verdict), style_.width), style_);
    }

    void write_processes() {
        if (!report_.processes.empty()) heading("Who waited");
        for (std::size_t index = 0; index < std::min(report_.processes.size(), most_rows); ++index) {
            const ProcessWaiting& waiting = report_.processes[index];
            if (waiting.waited_ms < report_.waited_ms / 100) break;
            line("", fmt::format("{}{}: {}", process_words(*waiting.process), cgroup_words(*waiting.process),
                                 format_ms(waiting.waited_ms)));
            write_blame("because of", waiting.blame, waiting.waited_ms, 2, false);
        }
    }

    void write_run() {
        const Metadata& metadata = report_.metadata;
        if (!report_.load && !metadata.traced) return;
        heading("Run");
        if (const auto& load = report_.load) {
            std::string words = fmt::format("{} transactions, {} tps", count_words(load->transactions),
                                            count_words(load->tps));
            const Latency& latency = load->latency;
            for (const auto& [name, value] : {std::pair("latency", latency.mean),
                                              {"stddev", latency.stddev},
                                              {"p50", latency.p50},
                                              {"p99", latency.p99},
                                              {"p99.9", latency.p999},
                                              {"max", latency.max}}) {
                if (value) words += fmt::format(", {} {}", name, format_ms(*value));
            }
            if (load->failed > 0) words += fmt::format(", {} failed", load->failed);
            if (load->late) words += fmt::format(", {} late", *load->late);
            if (load->skipped) words += fmt::format(", {} skipped", *load->skipped);
            if (!report_.load_source.empty()) words += "; from the " + report_.load_source;
            line("  ", words);
        }
        if (metadata.traced) {
            const std::string skipped =
                report_.skipped_hooks > 0
                    ? ", " + counted(report_.skipped_hooks, "hook") + " skipped by the kernel"
                    : "";
            line("  ", fmt::format("{:.1f} s on Linux {}, {} events, {} lost{}; a stall is a call over {}",
                                   report_.duration_s, metadata.kernel,
                                   count_words(static_cast<double>(report_.events)), report_.lost_events,
                                   skipped, format_ms(to_ms(metadata.slower_than))));
        }
        for (const std::string& storage : storage_lines(metadata)) text_ += wrap("  ", storage, style_.width);
        for (const std::string& limitation : metadata.limitations) line("  Limited: ", limitation);
    }

    const Report& report_;
    const TextStyle& style_;
    std::string text_;
    std::vector<std::string> advised_;
    std::set<std::uint64_t> told_;
};

}  // namespace

std::string render_text(const Report& report, const TextStyle& style) {
    return TextWriter(report, style).write();
}

}  // namespace wbt
