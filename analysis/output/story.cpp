#include "analysis/output/story.h"

#include <fmt/format.h>

#include <set>

#include "analysis/output/forecast.h"
#include "analysis/output/log_words.h"
#include "analysis/output/victims.h"
#include "analysis/report/parts.h"

namespace wbt {
namespace {

constexpr double least_share_told = 0.03, least_share_in_a_story = 0.1;
// A reader would take a longer one for a stall, unless told whose it was.
constexpr double long_call_ms = 250;

// A checkpoint touches many files, and a parallel job has many processes.
struct JobPart {
    Part part;
    std::size_t more_files = 0;
    std::set<std::uint32_t> pids;
};

// With `joins_processes`, those of one program that run one statement are one job.
std::vector<JobPart> by_job(const std::vector<Part>& parts, bool joins_processes) {
    std::vector<JobPart> jobs;
    std::map<std::tuple<Cause, Detail, bool, bool, std::uint64_t, std::uint64_t, std::string_view>,
             std::size_t>
        places;
    for (const Part& part : parts) {
        const Origin& origin = *part.origin;
        const bool is_place = origin.cause == Cause::device || origin.cause == Cause::io_limit;
        // How the log was flushed is not its producer's doing.
        const bool is_producer = origin.has_producer() && origin.is_by_dirtier();
        const bool is_crowd = joins_processes && origin.process && !origin.dirtier;
        const std::string_view query =
            is_crowd && origin.task ? std::string_view(origin.task->session.query) : "";
        const auto [place, is_new] = places.try_emplace(
            {origin.cause, is_producer ? Detail::none : origin.detail, part.own, part.sibling,
             is_crowd ? job_hash(*origin.process, origin.task) : work_hash(origin.process, origin.task),
             work_hash(origin.dirtier, nullptr), is_place ? std::string_view(origin.path) : query},
            jobs.size());
        if (is_new) jobs.push_back({part});
        JobPart& job = jobs[place->second];
        if (origin.process) job.pids.insert(origin.process->pid);
        if (is_new) continue;
        job.part.ms += part.ms;
        job.part.bytes += part.bytes;
        job.more_files +=
            origin.path != job.part.origin->path && !is_within(origin.path, job.part.origin->path);
    }
    std::ranges::stable_sort(jobs, std::greater{}, [](const JobPart& job) { return job.part.ms; });
    return jobs;
}

std::string phase_of(const Report& report, const Incident& incident) {
    const Interval* worst = report.worst_of(incident);
    const bool matters =
        worst != nullptr && (worst->phase != CheckpointPhase::none || !report.metadata.traced);
    return matters ? phase_words(report, *worst) : "";
}

std::string ending_words(const Report& report, const Incident& incident) {
    const std::string length = length_words(incident.end_s - incident.start_s);
    if (incident.is_over) return "over after " + length;
    const auto reaches = [&](double end_s) { return end_s - incident.end_s < 0.9; };
    if (reaches(report.last_s)) return "for " + length + ", up to the run's end";
    return "for " + length + (reaches(report.start_s + report.duration_s) ? "" : ", and not seen to end");
}

// Equal for incidents that one story can stand for.
std::string plot_of(const Report& report, const Incident& incident) {
    if (!incident.culprits.empty()) {
        const Part& top = incident.culprits[0];
        const Origin& origin = *top.origin;
        if (!origin.process) return cause_words(origin) + origin.path;
        return fmt::format("{}/{}/{}/{}/{}", cause_words(origin), top.is_by_itself(),
                           job_hash(*origin.process, origin.task), origin.process->cgroup,
                           session_words(origin.bytes_task()));
    }
    if (report.metadata.traced) return no_culprit_words(incident);
    return incident.storage == true ? std::string(incident.notices.at(0).kind) : phase_of(report, incident);
}

std::string throughput_words(const Report& report, const Incident& incident) {
    const auto lowest = report.lowest_tps(incident);
    if (!lowest || !report.usual_tps || *lowest > 0.75 * *report.usual_tps) return {};
    return fmt::format("; throughput fell from {} to {} tps", count_words(*report.usual_tps),
                       count_words(*lowest));
}

// The highest mean, where the longest wait is only worked out from a log's means and their spread.
std::optional<double> mean_without_max(const Report& report, const Incident& incident) {
    if (report.metadata.traced || !incident.episode) return std::nullopt;
    std::optional<double> mean_ms;
    for (const Interval& interval : report.intervals_in(incident.start_s, incident.end_s)) {
        if (!interval.load || interval.load->transactions == 0) continue;
        if (interval.load->latency.max) return std::nullopt;
        mean_ms = std::max(mean_ms, interval.load->latency.mean);
    }
    return mean_ms;
}

// Empty where only a server's log tells of it, which does not say who felt it.
std::string harm_words(const Report& report, const Incident& incident) {
    if (incident.held_up.empty() && !report.metadata.traced && !incident.episode) return {};
    std::string words = !incident.held_up.empty() ? held_up_words(incident) : "the load";
    if (const auto mean_ms = mean_without_max(report, incident)) {
        words += fmt::format(", for at least {} (mean latency {})", format_ms(incident.worst_ms),
                             format_ms(*mean_ms));
    } else if (incident.worst_ms > 0) {
        words += ", for up to " + format_ms(incident.worst_ms);
    }
    words += throughput_words(report, incident);
    const auto load_s = incident.episode ? report.episodes[*incident.episode].load_s : std::nullopt;
    return load_s ? fmt::format("{} (the load's own second {})", words, *load_s) : words;
}

// For an incident without advice. Logs alone have Report::next_steps.
std::string next_words(const Report& report, const Incident& incident) {
    if (!report.metadata.traced || report.outcome == RunOutcome::failing) return {};
    if (!incident.storage) return "remove what hid the cause (see Not seen), and record again";
    if (const HeldUp* queued = incident.longest_in_lock_queue(); queued != nullptr) {
        return queued->behind ? "shorten the transaction that held the lock; storage needs no change"
                              : "find and end the transaction that holds the lock; storage needs no change";
    }
    if (!*incident.storage) {
        return incident.culprits.empty() ? "look inside the application; storage needs no change"
                                         : "look at that cause; storage needs no change";
    }
    const std::string remedy = remedy_words(report, incident);
    return "no setting is known to cure this" + (remedy.empty() ? "" : "; " + remedy);
}

std::string repeats_words(const Report& report, const std::vector<const Incident*>& repeats) {
    constexpr std::size_t most_times = 3;
    std::vector<std::string> times;
    for (const Incident* repeat : std::span(repeats).first(std::min(repeats.size(), most_times)))
        times.push_back(moment_words(report, repeat->start_s));
    return fmt::format("{}{} like it, at {}{}",
                       report.incident_count > report.incidents.size() ? "at least " : "",
                       counted(repeats.size(), "more incident"), fmt::join(times, ", "),
                       repeats.size() > most_times ? " and later" : "");
}

void add(Lines& lines, std::string_view label, const std::string& words) {
    if (!words.empty()) lines.push_back({label, words});
}

void add_causes(Lines& lines, const Report& report, const Incident& incident) {
    if (incident.throttle) add(lines, "throttled", throttle_words(*incident.throttle));
    for (const std::string& said : log_lines(incident)) add(lines, "log says", said);
    if (incident.culprits.empty() && report.metadata.traced)
        add(lines, "because of", no_culprit_words(incident));
    const double whole_ms = total_ms(incident.culprits);
    const Lines culprits = blame_lines(report.metadata, incident.culprits, whole_ms, 3, false);
    for (const Line& line : culprits) {
        if (&line != culprits.data() && line.part->ms < least_share_in_a_story * whole_ms) break;
        lines.push_back(line);
    }
}

}  // namespace

std::vector<Story> stories_of(const Report& report) {
    std::vector<Story> stories;
    std::map<std::string, std::size_t> places;
    for (const Incident* incident : worst_incidents(report, SIZE_MAX)) {
        const auto [place, is_new] = places.try_emplace(plot_of(report, *incident), stories.size());
        is_new ? stories.push_back({incident}) : stories[place->second].repeats.push_back(incident);
    }
    for (Story& story : stories) std::ranges::sort(story.repeats, {}, &Incident::start_s);
    return stories;
}

std::string incident_title(const Report& report, const Incident& incident) {
    const std::string date = date_words(report, incident.start_s);
    const std::string seconds = seconds_words(incident.start_s, incident.end_s);
    std::string title = fmt::format("Incident {}: ", report.number_of(incident));
    if (report.intervals.empty()) {
        // A server's log alone has no second 0 that means anything, and no end.
        title += span_words(report, incident.start_s, incident.end_s);
    } else if (date.empty()) {
        title += seconds + ", " + ending_words(report, incident);
    } else {
        title += fmt::format("{}, {} (seconds {})", date, ending_words(report, incident),
                             seconds.substr(0, seconds.rfind(' ')));
    }
    const std::string phase = phase_of(report, incident);
    return phase.empty() ? title : title + ", " + phase;
}

Lines story_lines(const Report& report, const Story& story, bool leads) {
    const Incident& incident = *story.incident;
    Lines lines;
    add(lines, "held up", harm_words(report, incident));
    add_causes(lines, report, incident);
    for (const Advice& advice : incident.advice) {
        if (leads || &advice == incident.advice.data()) lines.push_back(advice_line(advice, false));
    }
    if (incident.advice.empty()) add(lines, "next", next_words(report, incident));
    if (leads) add(lines, "estimate", estimate_words(incident));
    if (!story.repeats.empty()) add(lines, "again", repeats_words(report, story.repeats));
    return lines;
}

Lines evidence_lines(const Report& report, const Incident& incident, std::size_t rank) {
    Lines lines;
    if (const std::vector<const HeldUp*> clients = incident.clients(); !clients.empty()) {
        add(lines, "time lost",
            format_ms(incident.lost_ms()) +
                (clients.size() == 1
                     ? ", summed over its waits"
                     : fmt::format(", summed over the waits of {} tasks; the largest sum is {}",
                                   clients.size(), format_ms(clients[0]->ms))));
    }
    for (const std::string& queue : queue_lines(report.metadata, incident)) add(lines, "where", queue);
    add(lines, "disk", headroom_words(report, incident));
    for (const Advice& advice : incident.advice) {
        const bool is_told = rank == 0 || (rank < most_stories && &advice == incident.advice.data());
        const Line line = advice_line(advice, true);
        lines.push_back(is_told ? Line{"why try", line.words} : line);
    }
    if (rank > 0) add(lines, "estimate", estimate_words(incident));
    return lines;
}

std::string because_words(const Report& report, const Incident& incident) {
    if (!incident.culprits.empty()) {
        const Line top =
            blame_lines(report.metadata, incident.culprits, total_ms(incident.culprits), 1, false)[0];
        return top.share + " " + top.words;
    }
    if (report.metadata.traced) return no_culprit_words(incident);
    return incident.storage == true ? notice_words(incident.notices.at(0)) : "something that was not traced";
}

std::string incident_sentence(const Report& report, const Incident& incident) {
    const std::string harm = harm_words(report, incident);
    const std::string next =
        incident.advice.empty() ? next_words(report, incident) : std::string(incident.advice[0].action);
    return fmt::format("{}Cause: {}.{}", harm.empty() ? "" : "Held up " + harm + ". ",
                       because_words(report, incident),
                       next.empty() ? "" : (incident.advice.empty() ? " Next: " : " Try: ") + next + ".");
}

Lines blame_lines(const Metadata& metadata, const std::vector<Part>& parts, double whole_ms, std::size_t most,
                  bool with_bytes) {
    Lines lines;
    // Where no process has half of it, a list of the largest would leave most untold.
    std::vector<JobPart> jobs = by_job(parts, false);
    if (!jobs.empty() && jobs[0].part.ms < whole_ms / 2) jobs = by_job(parts, true);
    for (auto& [part, more_files, pids] : jobs) {
        if (lines.size() == most || (!lines.empty() && part.ms < least_share_told * whole_ms)) break;
        if (!with_bytes) part.bytes = 0;
        const Origin& origin = *part.origin;
        Line line{"because of", part_words(metadata, part, more_files, pids.size()),
                  percent_words(part.ms, whole_ms), part};
        const std::string session =
            part.is_by_itself() && !origin.dirtier ? "" : session_words(origin.bytes_task());
        const auto has_session = [&](const Line& above) {
            return std::ranges::count(above.notes, session) > 0;
        };
        if (!session.empty() && std::ranges::none_of(lines, has_session)) line.notes.push_back(session);
        if (origin.user_stack && !origin.user_stack->frames.empty()) {
            std::string& frames = line.notes.emplace_back();
            for (const std::string& frame : origin.user_stack->frames)
                frames += (frames.empty() ? "from " : " < ") + frame;
        }
        lines.push_back(std::move(line));
    }
    return lines;
}

Line advice_line(const Advice& advice, bool with_evidence) {
    return {.label = "try",
            .words = with_evidence ? advice.action + ": " + advice.evidence : std::string(advice.action),
            .paste = advice.line == advice.action ? "" : std::string(advice.line),
            .notes = {"price: " + advice.price}};
}

Lines loose_advice_lines(const Report& report) {
    Lines lines;
    for (const Advice& advice : report.advice) {
        if (std::ranges::none_of(report.incidents, [&](const Incident& incident) {
                return std::ranges::count(incident.advice, advice.action, &Advice::action) > 0;
            }))
            lines.push_back(advice_line(advice, true));
    }
    return lines;
}

std::string figures_words(const Report& report) {
    const auto latency_words = [](const Latency& latency) {
        std::string words;
        for (const auto& [name, ms] :
             {std::pair("mean", latency.mean), {"p99", latency.p99}, {"max", latency.max}}) {
            if (ms)
                words += fmt::format("{}{} {}", words.empty() ? "; latency " : ", ", name, format_ms(*ms));
        }
        return words;
    };
    if (const auto& load = report.load) {
        return fmt::format("{} transactions, {} tps{}{}.", count_words(std::round(load->transactions)),
                           count_words(load->tps), latency_words(load->latency),
                           load->failed > 0 ? fmt::format("; {} failed", load->failed) : "");
    }
    // Background work and culprits make sync calls too, so beside an incident these figures would mislead.
    if (!report.metadata.traced || !report.incidents.empty()) return {};
    if (const Stall* longest = report.stalls.empty() ? nullptr : report.stalls.data();
        longest != nullptr && longest->duration_ms >= long_call_ms && !longest->blame.empty()) {
        return fmt::format("The longest call took {}: {} in {}{}.", format_ms(longest->duration_ms),
                           process_words(*longest->site->process), name_of(longest->site->call),
                           longest->blame[0].is_by_itself() ? ", at its own work" : "");
    }
    if (report.syncs.count == 0) return "No sync call was seen.";
    return fmt::format("{} sync call{}{}{}.", count_words(static_cast<double>(report.syncs.count)),
                       report.syncs.count == 1 ? "" : "s", report.rested_s > 0 ? " sampled" : "",
                       latency_words(latency_of(report.syncs)));
}

}  // namespace wbt
