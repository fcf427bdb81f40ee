
#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>

#include "analysis/output/perfetto_writer.h"
#include "analysis/output/phrases.h"
#include "analysis/output/story.h"
#include "analysis/output/victims.h"
#include "analysis/report/parts.h"

namespace wbt {
namespace {

using Track = PerfettoWriter::Track;
using Notes = PerfettoWriter::Notes;
using Reading = std::optional<double>;

// Counters under one heading. Those that never leave 0 are left out, and so is an empty heading.
class CounterGroup {
  public:
    CounterGroup(PerfettoWriter& writer, const Report& report, std::string_view name, std::string_view unit)
        : writer_(writer), intervals_(report.intervals), name_(name), unit_(unit) {}

    void add(std::string_view name, const std::function<Reading(const Interval&)>& gauge) {
        if (std::ranges::none_of(intervals_, [&](const Interval& one) { return gauge(one) > 0.0; })) return;
        if (!group_) group_ = writer_.track(name_);
        const Track track = writer_.counter_track(*group_, name, unit_);
        Reading previous;
        for (const Interval& interval : intervals_) {
            const Reading value = gauge(interval);
            if (!value || value == previous) continue;
            writer_.count(track, interval.start_s, *value);
            previous = value;
        }
        writer_.count(track, intervals_.back().end_s, previous.value_or(0));
    }

  private:
    PerfettoWriter& writer_;
    const std::vector<Interval>& intervals_;
    std::string_view name_, unit_;
    std::optional<Track> group_;
};

template <class T>
double per_second(T amount, const Interval& interval) {
    return static_cast<double>(amount) / std::max(interval.length_s(), 1e-3);
}

void add_load(PerfettoWriter& writer, const Report& report) {
    CounterGroup rates(writer, report, "Throughput", "/s");
    rates.add("transactions", &Interval::tps);
    rates.add("sync calls", &Interval::syncs_per_s);
    rates.add("cache flushes", [](const Interval& one) { return per_second(one.flushes, one); });
    CounterGroup latency(writer, report, "Latency", "ms");
    for (const auto& [name, figure] : {std::pair{"mean", &Latency::mean},
                                       {"p95", &Latency::p95},
                                       {"p99", &Latency::p99},
                                       {"max", &Latency::max}}) {
        latency.add(fmt::format("transaction {}", name), [figure = figure](const Interval& one) {
            return one.load ? one.load->latency.*figure : std::nullopt;
        });
        latency.add(fmt::format("sync {}", name),
                    [figure = figure](const Interval& one) { return one.sync_ms.*figure; });
    }
}

void add_causes(PerfettoWriter& writer, const Report& report) {
    CounterGroup waiting(writer, report, "Waiting by cause", "ms/s");
    CounterGroup traffic(writer, report, "Device traffic by origin", "MiB/s");
    for (std::size_t index = 0; index < cause_count; ++index) {
        const auto cause = static_cast<Cause>(index);
        waiting.add(label_of(cause),
                    [&](const Interval& one) { return per_second(sum_by_cause(one.blame)[index], one); });
        traffic.add(label_of(cause),
                    [&](const Interval& one) { return per_second(one.disk_bytes[index], one) / mib; });
    }
}

void add_memory(PerfettoWriter& writer, const Report& report) {
    CounterGroup memory(writer, report, "Dirty memory", "MiB");
    for (const auto& [name, field] : {std::pair{"dirty", &DirtyMemory::dirty},
                                      {"under writeback", &DirtyMemory::writeback},
                                      {"background threshold", &DirtyMemory::background_threshold},
                                      {"hard threshold", &DirtyMemory::threshold}}) {
        memory.add(name, [field = field](const Interval& one) {
            return one.dirty ? Reading(static_cast<double>(*one.dirty.*field) / mib) : std::nullopt;
        });
    }
}

void add_checkpoints(PerfettoWriter& writer, const Report& report) {
    if (report.checkpoints.empty()) return;
    const Track track = writer.track("Checkpoints");
    for (const Checkpoint& one : report.checkpoints) {
        const auto add_phase = [&](std::string_view name, double start_s, double length_s) {
            if (length_s <= 0 || start_s >= one.end_s) return;
            writer.begin(track, start_s, name);
            writer.end(track, std::min(start_s + length_s, one.end_s));
        };
        writer.begin(track, one.start_s, "checkpoint",
                     {{"reason", one.reason}, {"buffers", one.bytes ? format_bytes(*one.bytes) : ""}});
        if (one.knows_write) add_phase("write", one.start_s, one.write_s);
        if (one.knows_sync)
            add_phase("sync", std::max(one.sync_start_s, one.start_s + one.write_s), one.sync_s);
        writer.end(track, one.end_s);
    }
}

void add_spikes(PerfettoWriter& writer, const Report& report) {
    const Track track = writer.track("Spikes");
    for (const Episode& episode : report.episodes) {
        const Interval& worst = report.intervals[episode.worst];
        const std::optional<Part>& culprit = worst.culprit;
        writer.begin(track, report.intervals[episode.first].start_s, culprit_words(report, worst),
                     {{"share", culprit ? percent_words(worst.culprit_alone_share, 1) : ""},
                      {"source", culprit ? part_words(report.metadata, *culprit) : ""},
                      {"during", phase_words(report, worst)}});
        writer.end(track, report.intervals[episode.last].end_s);
    }
}

void add_blame(Notes& notes, const Report& report, const std::vector<Part>& parts) {
    const double whole_ms = total_ms(parts);
    for (std::size_t at = 0; at < parts.size(); ++at) {
        notes.emplace_back(
            fmt::format("because of {:02}", at + 1),
            percent_words(parts[at].ms, whole_ms) + " " + part_words(report.metadata, parts[at]));
    }
}

Notes notes_of(const Report& report, const Stall& stall) {
    Notes notes{{"path", stall.site->path}};
    const auto add = [&](std::string_view list, std::size_t index, const std::string& text) {
        notes.emplace_back(fmt::format("{} {:02}", list, index + 1), text);
    };
    add_blame(notes, report, stall.blame);
    for (std::size_t at = 0; at < stall.waits.size(); ++at) {
        add("waited for", at,
            percent_words(stall.waits[at].ms, stall.duration_ms) + " " + name_of(stall.waits[at].kind));
    }
    for (std::size_t at = 0; stall.stack && at < stall.stack->frames.size(); ++at) {
        add("stack", at, stall.stack->frames[at]);
    }
    return notes;
}

void add_stalls(PerfettoWriter& writer, const Report& report) {
    std::vector<const Stall*> in_order;
    for (const Stall& stall : report.stalls) in_order.push_back(&stall);
    std::ranges::sort(in_order, {}, &Stall::start_s);
    std::map<std::uint32_t, std::map<std::uint32_t, Track>> threads;
    for (const Stall* stall : in_order) {
        const Process& process = *stall->site->process;
        if (!threads.contains(process.pid)) {
            writer.process_track(process.pid, process.role_or_comm());
        }
        const auto [thread, is_new] = threads[process.pid].try_emplace(stall->site->tid);
        if (is_new) thread->second = writer.thread_track(process.pid, thread->first, process.comm);
        const Cause cause = stall->blame.empty() ? Cause::unexplained : stall->blame.front().origin->cause;
        writer.begin(thread->second, stall->start_s,
                     fmt::format("{}: {}", name_of(stall->site->call), label_of(cause)),
                     notes_of(report, *stall));
        writer.end(thread->second, stall->start_s + stall->duration_ms / 1000);
    }
}

void add_verdict(PerfettoWriter& writer, const Report& report) {
    const Track track = writer.track("Verdict and findings");
    Notes notes{{"outcome", name_of(report.outcome)}};
    for (const BlindSpot& spot : report.blind_spots)
        notes.emplace_back("not seen: " + name_of(spot.kind), spot.meaning);
    for (const Advice& piece : report.advice) notes.emplace_back(piece.action, piece.evidence);
    writer.instant(track, report.intervals.empty() ? 0 : report.intervals.front().start_s, report.verdict,
                   notes);
    for (const Finding& finding : report.findings) {
        writer.instant(track, finding.first_s, name_of(finding.kind),
                       {{"meaning", finding.meaning},
                        {"call", finding.site ? call_words(report.metadata, *finding.site) : ""}});
    }
}

void add_incidents(PerfettoWriter& writer, const Report& report) {
    if (report.incidents.empty()) return;
    const Track track = writer.track("Incidents");
    for (const Incident& incident : report.incidents) {
        Notes notes{{"when", incident_title(report, incident)},
                    {"in short", incident_sentence(report, incident)},
                    {"longest wait", format_ms(incident.worst_ms)},
                    {"held up", held_up_words(incident)}};
        add_blame(notes, report, incident.culprits);
        for (const Advice& piece : incident.advice) notes.emplace_back(piece.action, piece.evidence);
        writer.begin(track, incident.start_s, because_words(report, incident), notes);
        writer.end(track, incident.end_s);
    }
}

}  // namespace

std::string render_perfetto(const Report& report) {
    PerfettoWriter writer;
    for (const auto add : {add_verdict, add_incidents, add_spikes, add_checkpoints, add_load, add_causes,
                           add_memory, add_stalls}) {
        add(writer, report);
    }
    return std::move(writer).finish();
}

}  // namespace wbt
