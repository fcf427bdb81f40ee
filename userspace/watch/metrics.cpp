#include "userspace/watch/metrics.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <cmath>
#include <mutex>
#include <set>

#include "analysis/base/text.h"
#include "analysis/report/parts.h"

namespace wbt::watch {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;

struct DiskSeries {
    std::string name;
    Counter* flushes = nullptr;
    Counter* errors = nullptr;
    std::map<std::pair<Cause, Detail>, Counter*> bytes;
};

// Indexed by `own`.
struct VictimSeries {
    std::array<Counter*, 2> incidents, held_up;
};

// On a node whose volumes come and go, the series of those that are gone are dropped past this many.
constexpr std::size_t most_places = 64;

std::string mount_label(const std::string& mount) {
    return mount.empty() ? "unknown" : printable(mount);
}

bool is_address(const std::string& host) {
    in6_addr parsed{};
    if (!host.starts_with('[') || !host.ends_with(']')) return inet_pton(AF_INET, host.c_str(), &parsed) == 1;
    return inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &parsed) == 1;
}

}  // namespace

Result<ListenAddress> parse_listen_address(std::string_view text) {
    text = trim(text);
    ListenAddress address;
    const std::size_t colon = text.rfind(':');
    const std::string_view host = colon == std::string_view::npos ? "" : text.substr(0, colon);
    if (!host.empty() && to_lower(host) != "localhost") address.host = host;
    const auto port = number_in<std::uint16_t>(text.substr(colon + 1));
    if (!port || !is_address(address.host)) {
        return fail_usage(fmt::format("'{}' is not a port, or an IP address and a port", text),
                          "write it like 9757, 192.0.2.7:9757 or [::1]:9757");
    }
    address.port = *port;
    return address;
}

struct Metrics::State {
    Family<Counter>& counters(const std::string& name, const std::string& help) const {
        return prometheus::BuildCounter().Name("wbtrace_" + name).Help(help).Register(*registry);
    }
    Family<Gauge>& gauges(const std::string& name, const std::string& help) const {
        return prometheus::BuildGauge().Name("wbtrace_" + name).Help(help).Register(*registry);
    }
    // Every series is there from the start, so that rate() sees its first increase.
    PerCause<Counter*> by_cause(const std::string& name, const std::string& help) const {
        Family<Counter>& family = counters(name, help);
        PerCause<Counter*> series{};
        for (std::size_t cause = 0; cause < cause_count; ++cause) {
            series[cause] = &family.Add({{"cause", name_of(static_cast<Cause>(cause))}});
        }
        return series;
    }

    void count(const Request& request) {
        if (request.unfinished || request.disk >= disks.size()) return;
        DiskSeries& disk = *disks[request.disk];
        if (request.failed && !request.more) disk.errors->Increment();
        if (request.operation == Operation::flush) disk.flushes->Increment(request.requests());
        if (request.bytes == 0 || request.failed) return;
        const std::pair origin(request.origin->cause, request.origin->detail);
        Counter*& series = disk.bytes[origin];
        if (series == nullptr) {
            series = &disk_bytes.Add(
                {{"disk", disk.name}, {"cause", name_of(origin.first)}, {"detail", name_of(origin.second)}});
        }
        series->Increment(static_cast<double>(request.bytes));
    }

    void take_disks(const std::vector<Disk>& present) {
        disks.clear();
        for (const Disk& disk : present) {
            const std::string name = printable(disk.name);
            DiskSeries series{name, &flushes.Add({{"disk", name}}), &errors.Add({{"disk", name}})};
            disks.push_back(&known_disks.try_emplace(name, std::move(series)).first->second);
        }
        if (known_disks.size() <= most_places) return;
        std::erase_if(known_disks, [&](const auto& entry) {
            const DiskSeries& disk = entry.second;
            if (std::ranges::count(disks, &disk) > 0) return false;
            flushes.Remove(disk.flushes);
            errors.Remove(disk.errors);
            for (const auto& [origin, series] : disk.bytes) disk_bytes.Remove(series);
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
                for (Counter* counter : series.incidents) incidents.Remove(counter);
                for (Counter* counter : series.held_up) held_up.Remove(counter);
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
            const prometheus::Labels labels{
                {"mount", mount}, {"role", role}, {"own", own == 1 ? "true" : "false"}};
            entry->second.incidents[own] = &incidents.Add(labels);
            entry->second.held_up[own] = &held_up.Add(labels);
        }
        return entry->second;
    }

    prometheus::Histogram& histogram_of(CallName call) {
        prometheus::Histogram*& series = calls[call];
        if (series == nullptr) series = &call_durations.Add({{"call", name_of(call)}}, bucket_bounds);
        return *series;
    }

    std::shared_ptr<prometheus::Registry> registry = std::make_shared<prometheus::Registry>();
    PerCause<Counter*> waited = by_cause(
        "wait_seconds_total", "Time that tasks waited on the file system, by whose work they waited for.");
    PerCause<Counter*> stalled =
        by_cause("stall_seconds_total", "The part of the waiting that was in stalls.");
    PerCause<Counter*> stalls =
        by_cause("stalls_total", "Calls slower than --slower-than, by their main cause.");
    Family<prometheus::Histogram>& call_durations =
        prometheus::BuildHistogram()
            .Name("wbtrace_call_duration_seconds")
            .Help("Duration of the calls that slept on the file system.")
            .Register(*registry);
    Gauge& oldest_wait = gauges("oldest_wait_seconds", "Age of the oldest wait still in progress.").Add({});
    Family<Counter>& disk_bytes =
        counters("disk_bytes_total", "Bytes that a disk served, by whose work they were.");
    Family<Counter>& flushes = counters("disk_flushes_total", "Cache flushes that a disk served.");
    Family<Counter>& errors = counters("disk_errors_total", "Requests that a disk failed.");
    Family<Counter>& incidents =
        counters("incidents_total", "Incidents in which a client was held up for --threshold or longer.");
    Family<Counter>& held_up =
        counters("held_up_seconds_total", "Time that clients were held up beyond what is usual for them.");
    Counter& command_failures =
        counters("incident_command_failures_total", "Incidents that --on-incident failed on.").Add({});
    Gauge& dirty = gauges("dirty_bytes", "Dirty memory on the whole machine.").Add({});
    Gauge& dirty_limit = gauges("dirty_threshold_bytes", "The kernel's limit on dirty memory.").Add({});
    Counter& lost =
        counters("lost_events_total", "Events lost; the time that they cover is unexplained.").Add({});
    Counter& self_blame =
        counters("self_wait_seconds_total", "The part of the waiting that wbtrace itself caused.").Add({});
    Counter& saved = counters("traces_saved_total", "Traces saved.").Add({});
    Counter& unsaved = counters("trace_save_failures_total", "Traces that could not be saved.").Add({});
    Counter& rested =
        counters("rested_seconds_total", "Time for which short waits are estimated from samples.").Add({});
    Gauge& history_span = gauges("history_seconds", "How far back the history in memory goes.").Add({});
    Gauge& history_bytes = gauges("history_bytes", "Size of the history in memory.").Add({});

    const std::vector<double> bucket_bounds{0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05,
                                            0.1,    0.25,    0.5,    1,     2.5,    5,     10,   30};
    double untimed_fraction = 0;  // a histogram holds whole calls
    std::uint32_t own_pid = 0;
    std::map<std::string, DiskSeries> known_disks;
    std::vector<DiskSeries*> disks;  // as the recording numbers them
    std::mutex victims_mutex;
    std::map<std::string, std::map<std::string, VictimSeries>> victims;  // by mount and role
    std::map<CallName, prometheus::Histogram*> calls;
    std::unique_ptr<prometheus::Exposer> exposer;
};

Metrics::Metrics(const Metadata& metadata) : state_(std::make_unique<State>()) {
    state_->own_pid = metadata.recorder_pid;
    state_->gauges("build_info", "Always 1; the labels give the versions.")
        .Add({{"version", metadata.version}, {"kernel", printable(metadata.kernel)}})
        .Set(1);
    begin(metadata);
    for (const CallName call : {CallName::fsync, CallName::fdatasync, CallName::write})
        state_->histogram_of(call);
}

Metrics::~Metrics() = default;

Result<std::string> Metrics::listen(const ListenAddress& address) {
    const std::string endpoint = fmt::format("{}:{}", address.host, address.port);
    try {
        // The timeout keeps an idle client from holding one of the few threads for long.
        state_->exposer = std::make_unique<prometheus::Exposer>(std::vector<std::string>{
            "listening_ports", endpoint, "num_threads", "4", "request_timeout_ms", "3000"});
    } catch (const std::exception&) {
        return fail("cannot listen on " + endpoint,
                    "a port above 1023 that nothing else uses (see ss -ltnp), on an address of this machine");
    }
    state_->exposer->RegisterCollectable(state_->registry);
    return fmt::format("http://{}:{}/metrics", address.host, state_->exposer->GetListeningPorts().at(0));
}

std::string Metrics::text() const {
    return prometheus::TextSerializer().Serialize(state_->registry->Collect());
}

void Metrics::begin(const Metadata& metadata) {
    state_->take_disks(metadata.disks);
    state_->take_mounts(metadata.file_systems);
}

void Metrics::count_event(const Event& event) {
    if (const auto* request = std::get_if<Request>(&event)) state_->count(*request);
    if (const auto* loss = std::get_if<Loss>(&event); loss && loss->counter != skipped_hooks_counter)
        state_->lost.Increment(static_cast<double>(loss->count));
    if (const auto* rest = std::get_if<Rest>(&event)) state_->rested.Increment(to_seconds(rest->duration));
    if (const auto* memory = std::get_if<DirtyMemory>(&event)) {
        state_->dirty.Set(static_cast<double>(memory->dirty));
        state_->dirty_limit.Set(static_cast<double>(memory->threshold));
    }
}

void Metrics::count_call(CallName call, Micros duration) {
    state_->histogram_of(call).Observe(to_seconds(duration));
}

void Metrics::count_stall(const Stall& stall) {
    const PerCause<double> ms = sum_by_cause(stall.blame);
    for (std::size_t cause = 0; cause < cause_count; ++cause)
        state_->stalled[cause]->Increment(ms[cause] / 1000);
    state_->stalls[std::ranges::max_element(ms) - ms.begin()]->Increment();
}

void Metrics::count_untimed(const UntimedCalls& calls) {
    for (std::size_t cause = 0; cause < cause_count; ++cause)
        state_->waited[cause]->Increment(calls.count * calls.waited_ms[cause] / 1000);
    double whole = 0;
    state_->untimed_fraction = std::modf(state_->untimed_fraction + calls.count, &whole);
    const std::vector<double>& bounds = state_->bucket_bounds;
    const double seconds = to_seconds(calls.duration);
    std::vector<double> increments(bounds.size() + 1);
    increments[std::ranges::lower_bound(bounds, seconds) - bounds.begin()] = whole;
    state_->histogram_of(calls.call).ObserveMultiple(increments, whole * seconds);
}

void Metrics::count_interval(const Interval& interval, Micros history_span, std::uint64_t history_bytes) {
    for (const Part& part : interval.blame) {
        const Origin& origin = *part.origin;
        state_->waited[origin.cause]->Increment(part.ms / 1000);
        if (origin.process && origin.process->pid == state_->own_pid)
            state_->self_blame.Increment(part.ms / 1000);
    }
    state_->oldest_wait.Set(interval.ongoing_ms / 1000);
    state_->history_span.Set(to_seconds(history_span));
    state_->history_bytes.Set(static_cast<double>(history_bytes));
}

void Metrics::expect(const Victim& victim) {
    const std::lock_guard lock(state_->victims_mutex);
    state_->series_of(victim);
}

void Metrics::count_held_up(const Victim& victim, double ms, double own_share) {
    const std::lock_guard lock(state_->victims_mutex);
    const auto& [by_others, by_itself] = state_->series_of(victim).held_up;
    by_others->Increment((1 - own_share) * ms / 1000);
    by_itself->Increment(own_share * ms / 1000);
}

void Metrics::count_incident(const Victim& victim, bool own) {
    const std::lock_guard lock(state_->victims_mutex);
    state_->series_of(victim).incidents[own ? 1 : 0]->Increment();
}

void Metrics::count_command_failure() {
    state_->command_failures.Increment();
}

void Metrics::count_saves(std::uint32_t saved, std::uint32_t failed) {
    state_->saved.Increment(saved);
    state_->unsaved.Increment(failed);
}

}  // namespace wbt::watch
