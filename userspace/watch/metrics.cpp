#include "userspace/watch/metrics.h"

#include <cmath>
#include <mutex>
#include <set>

#include "analysis/base/text.h"
#include "analysis/report/parts.h"
#include "userspace/sys/clock.h"
#include "userspace/watch/registry.h"

namespace wbt::watch {
namespace {

struct DiskSeries {
    std::string name;
    Number* flushes = nullptr;
    Number* errors = nullptr;
    std::map<std::pair<Cause, Detail>, Number*> bytes;
};

// Indexed by `own`.
struct VictimSeries {
    std::array<Number*, 2> incidents, held_up;
};

// On a node whose volumes come and go, the series of those that are gone are dropped past this many.
constexpr std::size_t most_places = 64;

std::string mount_label(const std::string& mount) {
    return mount.empty() ? "unknown" : printable(mount);
}

}  // namespace

struct Metrics::State {
    Family<Number>& numbers(const char* type, const std::string& name, const std::string& help) {
        return number_families.emplace_back(registry, type, name, help);
    }
    Family<Number>& counters(const std::string& name, const std::string& help) {
        return numbers("counter", "wbtrace_" + name, help);
    }
    Family<Number>& gauges(const std::string& name, const std::string& help) {
        return numbers("gauge", "wbtrace_" + name, help);
    }
    // Every series is there from the start, so that rate() sees its first increase.
    PerCause<Number*> by_cause(const std::string& name, const std::string& help) {
        Family<Number>& family = counters(name, help);
        PerCause<Number*> series{};
        for (std::size_t cause = 0; cause < cause_count; ++cause) {
            series[cause] = &family.of({{"cause", name_of(static_cast<Cause>(cause))}});
        }
        return series;
    }

    void count(const Request& request) {
        if (request.unfinished || request.disk >= disks.size()) return;
        DiskSeries& disk = *disks[request.disk];
        if (request.failed && !request.more) disk.errors->fetch_add(1);
        if (request.operation == Operation::flush) disk.flushes->fetch_add(request.requests());
        if (request.bytes == 0 || request.failed) return;
        const std::pair origin(request.origin->cause, request.origin->detail);
        Number*& series = disk.bytes[origin];
        if (series == nullptr) {
            series = &disk_bytes.of(
                {{"disk", disk.name}, {"cause", name_of(origin.first)}, {"detail", name_of(origin.second)}});
        }
        series->fetch_add(static_cast<double>(request.bytes));
    }

    void take_disks(const std::vector<Disk>& present) {
        disks.clear();
        for (const Disk& disk : present) {
            const std::string name = printable(disk.name);
            DiskSeries series{name, &flushes.of({{"disk", name}}), &errors.of({{"disk", name}})};
            disks.push_back(&known_disks.try_emplace(name, std::move(series)).first->second);
        }
        if (known_disks.size() <= most_places) return;
        std::erase_if(known_disks, [&](const auto& entry) {
            const DiskSeries& disk = entry.second;
            if (std::ranges::count(disks, &disk) > 0) return false;
            flushes.remove(disk.flushes);
            errors.remove(disk.errors);
            for (const auto& [origin, series] : disk.bytes) disk_bytes.remove(series);
            return true;
        });
    }

    void take_mounts(const std::vector<FileSystem>& present) {
        const std::lock_guard lock(victims_mutex);
        series_of({});
        std::set<std::string> labels{mount_label("")};
        for (const FileSystem& system : present) {
            series_of({system.mount_point});
            labels.insert(mount_label(system.mount_point));
        }
        if (victims.size() <= most_places) return;
        std::erase_if(victims, [&](const auto& entry) {
            if (labels.contains(entry.first)) return false;
            for (const auto& [role, series] : entry.second) {
                for (Number* counter : series.incidents) incidents.remove(counter);
                for (Number* counter : series.held_up) held_up.remove(counter);
            }
            return true;
        });
    }

    // The caller holds victims_mutex. Roles are words of the servers' profiles, and so are few.
    VictimSeries& series_of(const Victim& victim) {
        const std::string mount = mount_label(victim.mount),
                          role = victim.role.empty() ? "none" : victim.role;
        const auto [entry, is_new] = victims[mount].try_emplace(role);
        for (std::size_t own = 0; is_new && own < 2; ++own) {
            const Labels labels{{"mount", mount}, {"role", role}, {"own", own == 1 ? "true" : "false"}};
            entry->second.incidents[own] = &incidents.of(labels);
            entry->second.held_up[own] = &held_up.of(labels);
        }
        return entry->second;
    }

    Buckets& histogram_of(CallName call) {
        Buckets*& series = calls[call];
        if (series == nullptr) series = &call_durations.of({{"call", name_of(call)}});
        return *series;
    }

    Registry registry;
    std::deque<Family<Number>> number_families;
    Number& scraped_bytes =
        numbers("counter", "exposer_transferred_bytes_total", "Bytes of metrics served.").of();
    Number& scrapes = numbers("counter", "exposer_scrapes_total", "Scrapes served.").of();
    Family<Quantiles> scrape_latencies{registry, "summary", "exposer_request_latencies",
                                       "Time to make the text of a scrape, in microseconds."};
    PerCause<Number*> waited = by_cause(
        "wait_seconds_total", "Time that tasks waited on the file system, by whose work they waited for.");
    PerCause<Number*> stalled =
        by_cause("stall_seconds_total", "The part of the waiting that was in stalls.");
    PerCause<Number*> stalls =
        by_cause("stalls_total", "Calls slower than --slower-than, by their main cause.");
    Family<Buckets> call_durations{registry, "histogram", "wbtrace_call_duration_seconds",
                                   "Duration of the calls that slept on the file system."};
    Number& oldest_wait = gauges("oldest_wait_seconds", "Age of the oldest wait still in progress.").of();
    Family<Number>& disk_bytes =
        counters("disk_bytes_total", "Bytes that a disk served, by whose work they were.");
    Family<Number>& flushes = counters("disk_flushes_total", "Cache flushes that a disk served.");
    Family<Number>& errors = counters("disk_errors_total", "Requests that a disk failed.");
    Family<Number>& incidents =
        counters("incidents_total", "Incidents in which a client was held up for --threshold or longer.");
    Family<Number>& held_up =
        counters("held_up_seconds_total", "Time that clients were held up beyond what is usual for them.");
    Number& command_failures =
        counters("incident_command_failures_total", "Incidents that --on-incident failed on.").of();
    Number& dirty = gauges("dirty_bytes", "Dirty memory on the whole machine.").of();
    Number& dirty_limit = gauges("dirty_threshold_bytes", "The kernel's limit on dirty memory.").of();
    Number& lost =
        counters("lost_events_total", "Events lost; the time that they cover is unexplained.").of();
    Number& self_blame =
        counters("self_wait_seconds_total", "The part of the waiting that wbtrace itself caused.").of();
    Number& saved = counters("traces_saved_total", "Traces saved.").of();
    Number& unsaved = counters("trace_save_failures_total", "Traces that could not be saved.").of();
    Number& rested =
        counters("rested_seconds_total", "Time for which short waits are estimated from samples.").of();
    Number& history_span = gauges("history_seconds", "How far back the history in memory goes.").of();
    Number& history_bytes = gauges("history_bytes", "Size of the history in memory.").of();

    double untimed_fraction = 0;  // a histogram holds whole calls
    std::uint32_t own_pid = 0;
    std::map<std::string, DiskSeries> known_disks;
    std::vector<DiskSeries*> disks;  // as the recording numbers them
    std::mutex victims_mutex;
    std::map<std::string, std::map<std::string, VictimSeries>> victims;  // by mount and role
    std::map<CallName, Buckets*> calls;
    std::unique_ptr<Exporter> exporter;
};

Metrics::Metrics(const Metadata& metadata) : state_(std::make_unique<State>()) {
    state_->own_pid = metadata.recorder_pid;
    state_->gauges("build_info", "Always 1; the labels give the versions.")
        .of({{"version", metadata.version}, {"kernel", printable(metadata.kernel)}})
        .store(1);
    begin(metadata);
    for (const CallName call : {CallName::fsync, CallName::fdatasync, CallName::write})
        state_->histogram_of(call);
}

Metrics::~Metrics() {
    state_->exporter.reset();
}

Result<std::string> Metrics::listen(const ListenAddress& address) {
    Quantiles& latencies = state_->scrape_latencies.of();
    const auto scrape = [this, &latencies] {
        const Micros began = trace_now();
        std::string scraped = text();
        latencies.observe(static_cast<double>(trace_now() - began));
        state_->scraped_bytes += static_cast<double>(scraped.size());
        state_->scrapes += 1;
        return scraped;
    };
    WBT_TRY(exporter, Exporter::start(address, scrape));
    state_->exporter = std::move(exporter);
    return state_->exporter->url();
}

std::string Metrics::text() const {
    std::string text;
    for (const AnyFamily* family : state_->registry) text += family->text();
    return text;
}

void Metrics::begin(const Metadata& metadata) {
    state_->take_disks(metadata.disks);
    state_->take_mounts(metadata.file_systems);
}

void Metrics::count_event(const Event& event) {
    if (const auto* request = std::get_if<Request>(&event)) state_->count(*request);
    if (const auto* loss = std::get_if<Loss>(&event); loss && loss->counter != skipped_hooks_counter)
        state_->lost.fetch_add(static_cast<double>(loss->count));
    if (const auto* rest = std::get_if<Rest>(&event)) state_->rested.fetch_add(to_seconds(rest->duration));
    if (const auto* memory = std::get_if<DirtyMemory>(&event)) {
        state_->dirty.store(static_cast<double>(memory->dirty));
        state_->dirty_limit.store(static_cast<double>(memory->threshold));
    }
}

void Metrics::count_call(CallName call, Micros duration) {
    state_->histogram_of(call).observe(to_seconds(duration));
}

void Metrics::count_stall(const Stall& stall) {
    const PerCause<double> ms = sum_by_cause(stall.blame);
    for (std::size_t cause = 0; cause < cause_count; ++cause)
        state_->stalled[cause]->fetch_add(ms[cause] / 1000);
    state_->stalls[std::ranges::max_element(ms) - ms.begin()]->fetch_add(1);
}

void Metrics::count_untimed(const UntimedCalls& calls) {
    for (std::size_t cause = 0; cause < cause_count; ++cause)
        state_->waited[cause]->fetch_add(calls.count * calls.waited_ms[cause] / 1000);
    double whole = 0;
    state_->untimed_fraction = std::modf(state_->untimed_fraction + calls.count, &whole);
    state_->histogram_of(calls.call).observe(to_seconds(calls.duration), whole);
}

void Metrics::count_interval(const Interval& interval, Micros history_span, std::uint64_t history_bytes) {
    for (const Part& part : interval.blame) {
        const Origin& origin = *part.origin;
        state_->waited[origin.cause]->fetch_add(part.ms / 1000);
        if (origin.process && origin.process->pid == state_->own_pid)
            state_->self_blame.fetch_add(part.ms / 1000);
    }
    state_->oldest_wait.store(interval.ongoing_ms / 1000);
    state_->history_span.store(to_seconds(history_span));
    state_->history_bytes.store(static_cast<double>(history_bytes));
}

void Metrics::expect(const Victim& victim) {
    const std::lock_guard lock(state_->victims_mutex);
    state_->series_of(victim);
}

void Metrics::count_held_up(const Victim& victim, double ms, double own_share) {
    const std::lock_guard lock(state_->victims_mutex);
    const auto& [by_others, by_itself] = state_->series_of(victim).held_up;
    by_others->fetch_add((1 - own_share) * ms / 1000);
    by_itself->fetch_add(own_share * ms / 1000);
}

void Metrics::count_incident(const Victim& victim, bool own) {
    const std::lock_guard lock(state_->victims_mutex);
    state_->series_of(victim).incidents[own ? 1 : 0]->fetch_add(1);
}

void Metrics::count_command_failure() {
    state_->command_failures.fetch_add(1);
}

void Metrics::count_saves(std::uint32_t saved, std::uint32_t failed) {
    state_->saved.fetch_add(saved);
    state_->unsaved.fetch_add(failed);
}

}  // namespace wbt::watch
