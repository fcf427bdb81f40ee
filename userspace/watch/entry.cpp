#include "userspace/watch/entry.h"

#include <fmt/core.h>

#include "analysis/base/dates.h"
#include "analysis/output/incident_json.h"
#include "analysis/output/part_words.h"
#include "analysis/report/parts.h"
#include "analysis/servers/profile.h"
#include "userspace/watch/history.h"

namespace wbt::watch {
namespace {

// A line must fit the journal's limit of 48 KiB.
constexpr std::size_t most_details = 5;
constexpr std::size_t longest_statement = 60;
// With less of the hold-up, the largest culprit is one of many.
constexpr double least_share = 1.0 / 3;

std::string without_digits(std::string name) {
    std::erase_if(name, [](char letter) { return letter >= '0' && letter <= '9'; });
    return name;
}

// A pod's name, a container's id and a login's scope are new each time.
std::string home_words(const Process& process) {
    if (!process.pod.empty()) {
        return fmt::format(" in namespace {}{}{}", process.pod.substr(0, process.pod.find('/')),
                           process.container_name.empty() ? "" : ", container ", process.container_name);
    }
    const std::string unit = owner_of_cgroup(process.cgroup).unit;
    return unit.ends_with(".service") ? " in " + unit : "";
}

std::string job_words(const Metadata& metadata, const Origin& origin) {
    if (origin.cause == Cause::device || origin.cause == Cause::io_limit) return origin.path;
    if (!origin.process) return {};
    const Process& process = *origin.process;
    std::string words(process.role_or_comm());
    if (const std::string_view work = Servers(metadata).work_of(origin);
        !work.empty() && !process.role.starts_with(work)) {
        words = fmt::format("the {} of {}", work, words);
    } else if (job_hash(process, origin.task) != job_hash(process, nullptr)) {
        words += " thread " + without_digits(origin.task->name);
    }
    words += home_words(process);
    if (!origin.task) return words;
    const ServerSession& session = origin.task->session;
    if (!session.user.empty()) words += ", user " + session.user;
    return session.query.empty() ? words : words + ": " + statement_words(origin.task, longest_statement);
}

void name_main_culprit(const Metadata& metadata, const std::vector<Part>& parts, Entry& entry) {
    using Name = std::pair<Cause, std::string>;
    const double whole_ms = total_ms(parts);
    if (whole_ms <= 0) return;
    std::map<Name, double> by_job;
    for (const Part& part : parts) by_job[{part.origin->cause, job_words(metadata, *part.origin)}] += part.ms;
    const auto& [name, ms] = *std::ranges::max_element(by_job, {}, &std::pair<const Name, double>::second);
    if (ms >= least_share * whole_ms) {
        std::tie(entry.cause, entry.culprit) = name;
        entry.share = ms / whole_ms;
        return;
    }
    const PerCause<double> by_cause = sum_by_cause(parts);
    entry.cause = largest_first(by_cause)[0];
    entry.share = by_cause[entry.cause] / whole_ms;
}

std::string summary_of(const Metadata& metadata, const Incident& incident, const Entry& entry) {
    std::string who = "clients were";
    if (!incident.held_up.empty()) {
        const Site& site = *incident.held_up[0].site;
        who = task_words(*site.process, site.task) +
              (entry.clients > 1 ? fmt::format(" and {} more were", entry.clients - 1) : " was");
    }
    return fmt::format("{} held up for {} of {:.0f} s{}{}", who, format_ms(entry.held_ms),
                       std::ceil(std::max(to_seconds(entry.span.length()), entry.held_ms / 1000)),
                       entry.ongoing ? " so far" : "", blame_words(metadata, incident.culprits));
}

Json details_of(const Report& report, Incident incident) {
    incident.culprits.resize(std::min(incident.culprits.size(), most_details));
    incident.held_up.resize(std::min(incident.held_up.size(), most_details));
    return json_of_incident(report, incident);
}

// `harm_ms` is the sum of each second's worst, which also counts clients that come and go.
Entry entry_of(const Report& report, const Incident& incident, double harm_ms) {
    const Metadata& metadata = report.metadata;
    const auto span_from = [&](Micros start) {
        return Span{start + std::llround(incident.start_s * second),
                    start + std::llround(incident.end_s * second)};
    };
    Entry entry{.span = span_from(metadata.start),
                .dates = span_from(metadata.start_unix),
                .ongoing = incident.end_s >= report.duration_s - 1,
                .held_ms = std::max(harm_ms, incident.worst_ms),
                .worst_ms = incident.worst_ms,
                .clients = incident.held_up.size(),
                .own = own_share(incident) > 0.5,
                .host = metadata.hostname,
                .details = details_of(report, incident)};
    if (!incident.held_up.empty()) {
        entry.held_ms = std::max(entry.held_ms, incident.held_up[0].ms);
        entry.victim = victim_of(metadata, incident.held_up[0]);
    }
    name_main_culprit(metadata, incident.culprits, entry);
    entry.summary = summary_of(metadata, incident, entry);
    return entry;
}

}  // namespace

bool Reading::counts(const Entry& entry) const {
    const auto threshold = report.metadata.remarks.find(threshold_remark);
    return threshold == report.metadata.remarks.end() ||
           entry.held_ms >= to_ms(leading_number<Micros>(threshold->second));
}

Result<Reading> read_entries(const std::function<Result<Report>(const ReportOptions&)>& analyse,
                             ReportOptions options) {
    std::map<double, double> harm_ms;  // by the start of its second
    options.keep_intervals = false;
    options.on_harm = [&](const Harm& harm) {
        if (harm.ms > 0) harm_ms[harm.slice.start_s] = harm.ms;
    };
    WBT_TRY(report, analyse(options));
    Reading reading{std::move(report)};
    for (const Incident& incident : reading.report.incidents) {
        if (incident.storage == false) continue;
        double sum_ms = 0;
        for (auto each = harm_ms.lower_bound(incident.start_s);
             each != harm_ms.end() && each->first < incident.end_s; ++each)
            sum_ms += each->second;
        reading.entries.push_back(entry_of(reading.report, incident, sum_ms));
    }
    return reading;
}

bool is_same_incident(Span one, Span other) {
    // As in a report, it goes on across a calm second.
    constexpr Micros lull = 3 * second / 2;
    return one.from < other.to + lull && other.from < one.to + lull;
}

std::string culprit_words(Cause cause, const std::string& culprit) {
    const std::string label(label_of(cause));
    if (culprit.empty()) return label;
    if (cause == Cause::device || cause == Cause::io_limit) return fmt::format("{} ({})", label, culprit);
    return fmt::format("{}{} {}", label, cause == Cause::kernel_writeback ? ", dirtied by" : " by", culprit);
}

std::string blame_words(const Metadata& metadata, const std::vector<Part>& parts) {
    const double whole_ms = total_ms(parts);
    std::string words;
    for (const Part& part : parts) {
        if (!words.empty() && part.ms < whole_ms / 5) break;
        const ProcessRef& process = part.origin->process;
        words +=
            fmt::format("{}{} {}{}", words.empty() ? ": " : "; ", percent_words(part.ms, whole_ms),
                        part_words(metadata, part),
                        process && process->pid == metadata.recorder_pid ? " (this recorder itself)" : "");
    }
    return words;
}

std::string iso_date(Micros unix_time) {
    std::string date = format_date(unix_time);
    std::ranges::replace(date, ' ', 'T');
    return date + "Z";
}

Json entry_json(const Entry& entry) {
    Json object{{"schema", json_schema},
                {"started_at", nullptr},
                {"duration_s", rounded(to_seconds(entry.dates.length()))},
                {"ongoing", entry.ongoing},
                {"host", or_null(entry.host)},
                {"mount", or_null(entry.victim.mount)},
                {"role", or_null(entry.victim.role)},
                {"clients", entry.clients},
                {"held_up_ms", rounded(entry.held_ms)},
                {"worst_ms", nullptr},
                {"cause", name_of(entry.cause)},
                {"culprit", or_null(entry.culprit)},
                {"share", rounded(entry.share)},
                {"own", entry.own},
                {"summary", entry.summary},
                {"trace", or_null(entry.trace)}};
    object.update(entry.details);
    // Several traces can know more of these than the one that the details are from.
    object.update({{"started_at", iso_date(entry.dates.from)}, {"worst_ms", rounded(entry.worst_ms)}});
    return object;
}

}  // namespace wbt::watch
