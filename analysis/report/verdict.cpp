// The answer in a sentence or two. It holds no names from the trace.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/base/text.h"
#include "analysis/report/conclusions.h"
#include "analysis/report/parts.h"
#include "analysis/report/words.h"

namespace wbt {
namespace {

constexpr PerCause<std::string_view> usual_subjects{"",
                                                    "Kernel writeback",
                                                    "Application flushes",
                                                    "The journal",
                                                    "Other I/O",
                                                    "A cgroup's limit",
                                                    "The device itself",
                                                    "Locks",
                                                    "Time on or waiting for a CPU"};

std::string in_sentence(std::string_view subject) {
    return to_lower(subject.substr(0, 1)).append(subject.substr(1));
}

// ", mostly from the page flushing". A cause alone sends its reader to the wrong place.
std::string source_clause(const Report& report, const std::vector<Part>& culprits, Cause cause,
                          double whole_ms) {
    const Servers servers(report.metadata);
    std::map<std::string, double> sources;
    for (const Part& part : culprits) {
        const Origin& origin = *part.origin;
        if (origin.cause != cause || !origin.process || part.is_by_itself()) continue;
        const Role role = servers.role_of(Doer::of(origin));
        const std::string_view job = role.work.empty() ? std::string_view(origin.process->role) : role.work;
        if (role.is_crowd && origin.task && !origin.task->session.query.empty()) {
            sources["SQL statements"] += part.ms;
        } else if (!job.empty() && !role.is_crowd) {
            sources[fmt::format("the {}", job)] += part.ms;
        }
    }
    for (const auto& [source, ms] : sources) {
        if (ms > whole_ms / 2) return ", mostly from " + source;
    }
    return {};
}

// "The rest" are the incidents that storage explains, once the others have been counted off.
std::string shares_sentence(const Report& report, bool of_the_rest = false) {
    std::vector<Part> culprits;
    for (const Incident& incident : report.incidents) {
        if (!of_the_rest || incident.storage == true)
            std::ranges::copy(incident.culprits, std::back_inserter(culprits));
    }
    const std::string_view whole = of_the_rest ? "the rest" : "the hold-up";
    const PerCause<double> by_cause = sum_by_cause(culprits);
    const double whole_ms = total_ms(culprits);
    double own_ms = 0;
    for (const Part& part : culprits) own_ms += part.is_own_price() ? part.ms : 0;
    if (whole_ms <= 0) return {};
    PerCause<std::string_view> subjects = usual_subjects;
    if (own_ms > 0.9 * by_cause[Cause::app_flush]) subjects[Cause::app_flush] = "The clients' own flushes";
    const auto order = largest_first(by_cause);
    const auto percent = [&](Cause cause) { return 100 * by_cause[cause] / whole_ms; };
    std::string sentence =
        order[0] == Cause::unexplained
            ? fmt::format(" The trace does not explain {:.0f}% of {}", percent(order[0]), whole)
            : fmt::format(" {} caused {:.0f}% of {}", subjects[order[0]], percent(order[0]), whole);
    if (percent(order[1]) < 15) sentence += source_clause(report, culprits, order[0], by_cause[order[0]]);
    if (const Cause next = order[1]; percent(next) >= 15) {
        sentence += next == Cause::unexplained
                        ? fmt::format("; {:.0f}% is unexplained", percent(next))
                        : fmt::format("; {} caused {:.0f}%", in_sentence(subjects[next]), percent(next));
    }
    sentence += ".";
    if (percent(Cause::kernel_writeback) < 5 && percent(Cause::unexplained) < 20 &&
        std::ranges::none_of(report.blind_spots, &BlindSpot::hides_waits))
        sentence += " Kernel writeback is not the cause.";
    return sentence;
}

std::string stalled_words(const Report& report) {
    std::string words = harm_sentence(report);
    const auto elsewhere = std::ranges::count(report.incidents, std::optional(false), &Incident::storage);
    const auto open = std::ranges::count(report.incidents, std::optional<bool>(), &Incident::storage);
    if (elsewhere > 0) words += fmt::format(" Storage does not explain {} of them.", elsewhere);
    if (open > 0) words += fmt::format(" The cause of {} of them was not seen.", open);
    return words + shares_sentence(report, elsewhere + open > 0);
}

std::string elsewhere_sentence(const Report& report) {
    return std::ranges::any_of(report.incidents, &Incident::longest_in_lock_queue)
               ? " Its sessions queued for a lock in the database."
               : " The kernel's writeback is not the cause, so look inside the application.";
}

std::string failure_words(const Report& report) {
    std::uint64_t writes = 0, syncs = 0;
    for (const DiskTotals& disk : report.disks) writes += disk.write_errors;
    for (const Finding& finding : report.findings) syncs += finding.is_write_error() ? finding.count : 0;
    std::string words = writes > 0 ? "the disk failed " + counted(writes, "write") : "";
    if (syncs > 0)
        words +=
            fmt::format("{}{} returned a write error", writes > 0 ? ", and " : "", counted(syncs, "sync"));
    words += ". Data may be lost: check the disk, its free space and the kernel log first.";
    return report.incidents.empty() ? words : words + " Also, " + stalled_words(report);
}

std::string verdict_of(const Report& report) {
    if (!report.metadata.traced) return untraced_verdict(report);
    switch (report.outcome) {
        case RunOutcome::failing:
            return "Failing: " + failure_words(report);
        case RunOutcome::stalled:
            return "Stalled: " + stalled_words(report);
        case RunOutcome::elsewhere: {
            const std::string shares = shares_sentence(report);
            return "Elsewhere: " + harm_sentence(report) + " Storage does not explain it." +
                   (shares.empty() ? elsewhere_sentence(report) : shares);
        }
        case RunOutcome::healthy:
            if (report.load) return "Healthy: the load was not held up beyond what is usual for it.";
            return fmt::format("Healthy: {}. Other causes were not measured.",
                               report.waited_ms > 0 || report.rested_s > 0
                                   ? "storage held nobody up"
                                   : "nothing waited on this file system");
        case RunOutcome::unknown:
            break;
    }
    return report.incidents.empty() ? "Unknown: no incident was seen, but one may be hidden."
                                    : "Unknown: " + harm_sentence(report) + " The cause was not seen.";
}

}  // namespace

std::string harm_sentence(const Report& report) {
    std::set<std::uint32_t> tasks;
    double worst_ms = 0;
    for (const Incident& incident : report.incidents) {
        worst_ms = std::max(worst_ms, incident.worst_ms);
        for (const HeldUp* client : incident.clients()) tasks.insert(client->site->tid);
    }
    return fmt::format("{} held up {}; the longest wait was {}.", counted(report.incident_count, "incident"),
                       report.load || tasks.empty() ? "the load" : counted(tasks.size(), "task"),
                       format_ms(worst_ms));
}

void add_verdict(Report& report) {
    // Throttling can cost seconds in pauses that are each too short to be a stall.
    constexpr Cause writeback = Cause::kernel_writeback;
    const double throttled_ms = report.waited_by_cause[writeback] - report.stalled_by_cause[writeback];
    report.short_waits_prevail = report.waited_ms > 0 && (report.stall_count == 0 ||
                                                          throttled_ms > std::max(report.stalled_ms, 100.0));
    report.verdict = verdict_of(report);
}

}  // namespace wbt
