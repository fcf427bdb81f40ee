// Builds a trace by hand and runs the attribution on it. Times are in milliseconds.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "analysis/attribution/attributor.h"

namespace wbt {

inline ProcessRef process(std::uint32_t pid, const std::string& comm, const std::string& cgroup = "/") {
    return share(Process{pid, comm, cgroup});
}

inline OriginRef flush_by(const ProcessRef& who, const std::string& path, Detail call = Detail::fsync) {
    return share(Origin{Cause::app_flush, call, who, path});
}

class Scene : public WaitListener {
  public:
    static Micros at(double ms) { return start + span(ms); }
    static Micros span(double ms) { return static_cast<Micros>(ms * 1000); }
    static constexpr Micros start = 1000 * second;

    Metadata metadata{
        .start = start, .traced = true, .disks = {{.name = "sda", .write_cache = true}, {.name = "sdb"}}};
    const ProcessRef victim = process(10, "victim");
    const ProcessRef culprit = process(20, "culprit");
    const OriginRef own = flush_by(victim, "/wal", Detail::fdatasync);
    const OriginRef bulk = flush_by(culprit, "/big");
    const SiteRef commit = share(Site{victim, 10, CallName::fdatasync, "/wal", 1, true});
    std::vector<Event> events;
    std::vector<BlamedCall> calls;
    double waited = 0;

    Request& request(double issued, double done, const OriginRef& origin, std::uint64_t bytes,
                     std::uint32_t disk = 0, Operation operation = Operation::write) {
        return std::get<Request>(
            events.emplace_back(Request{at(done), at(done) - at(issued), 0, disk, operation, bytes, origin}));
    }

    void flush(double issued, double done) { request(issued, done, own, 0, 0, Operation::flush); }

    // `count` requests of 1 MiB, all issued at `from` and served one after the other, 10 ms each.
    void burst(double from, int count, const OriginRef& origin, std::uint32_t disk = 0) {
        for (int done = 1; done <= count; ++done) request(from, from + 10 * done, origin, mib, disk);
    }

    // Undisturbed commits in the first 100 ms, from which the disk's speed is learnt.
    void warm_up(double write_ms = 0.2) {
        for (double time = 0; time + write_ms + 2 < 100; time += write_ms + 5) {
            request(time, time + write_ms, own, 8 * kib);
            flush(time + write_ms + 0.1, time + write_ms + 1.1);
        }
    }

    Sleep& sleep(double from, double to, const SiteRef& site, const std::vector<PublicText>& frames,
                 bool io_wait = true) {
        return std::get<Sleep>(events.emplace_back(Sleep{.time = at(to),
                                                         .duration = at(to) - at(from),
                                                         .site = site,
                                                         .stack = share(Stack{frames}),
                                                         .io_wait = io_wait}));
    }

    // The victim's one call, asleep throughout.
    Sleep& stall(double from, double to,
                 const std::vector<PublicText>& frames = {"folio_wait_writeback",
                                                          "__filemap_fdatawait_range"},
                 bool io_wait = true) {
        return sleep(from, to, commit, frames, io_wait);
    }

    // The victim's longest call.
    const BlamedCall& run() {
        std::ranges::stable_sort(events, {}, time_of);
        Attributor attributor(metadata, *this);
        for (const Event& event : events) attributor.add(event);
        attributor.finish();
        std::ranges::stable_sort(
            calls, {}, [](const BlamedCall& call) { return std::pair(call.site->tid, -call.span.length()); });
        return calls.at(0);
    }

    Micros boundary_after(Micros time) override { return time - time % second + second; }
    void on_wait(const SiteRef&, Span, const Blame& blame, Micros) override { waited += blame.total(); }
    void on_call(const BlamedCall& call) override { calls.push_back(call); }
    bool holds_log_lock(const Site& site) const override { return site.path == "/log"; }
};

template <class Matches>
double share_where(const BlamedCall& call, Matches matches) {
    double micros = 0;
    for (const Share& share : call.blame.shares()) micros += matches(*share.origin) ? share.amount : 0;
    return micros / static_cast<double>(call.span.length());
}

inline double share_of(const BlamedCall& call, const OriginRef& wanted) {
    return share_where(call, [&](const Origin& origin) { return origin.key == wanted->key; });
}

inline double share_of(const BlamedCall& call, Cause cause, Detail detail = Detail::none) {
    return share_where(call, [&](const Origin& origin) {
        return origin.cause == cause && (detail == Detail::none || origin.detail == detail);
    });
}

}  // namespace wbt
