// The stored fields of each type, as protobuf field numbers. A number is never reused or retyped.
// An event's time is field 1, which the chunk code handles.
#pragma once

#include <concepts>
#include <type_traits>

#include "analysis/trace/event.h"
#include "analysis/trace/metadata.h"

namespace wbt::stored {

// A chunk's fields: the names in order of first use, and each event under first_event + its index.
constexpr unsigned first_event = 1;
template <class T>
constexpr unsigned name_field = std::same_as<T, Process>  ? 1001
                                : std::same_as<T, Stack>  ? 1002
                                : std::same_as<T, Origin> ? 1003
                                : std::same_as<T, Site>   ? 1004
                                                          : 1005;

// The readers cut or refuse what passes these.
constexpr std::size_t longest_text = 8192;
constexpr std::size_t longest_list = 4096;
constexpr std::size_t most_settings = 1 << 20;
constexpr Micros latest_time = Micros{1} << 53;

// Metadata as it is stored.
struct Header : Metadata {
    Settings settings;
};

template <class T>
concept StoredByName = std::same_as<T, Detail> || std::same_as<T, CallName> || std::same_as<T, BlindKind> ||
    std::same_as<T, NoticeSense>;

template <class T, class Plain>
concept Is = std::same_as<std::remove_const_t<T>, Plain>;

// clang-format off
void fields(Is<Process> auto& x, auto&& f) {
    f(1, x.pid); f(2, x.comm); f(3, x.cgroup); f(4, x.role); f(5, x.birth); f(6, x.pod); f(7, x.container_name);
}
void fields(Is<ServerSession> auto& x, auto&& f) {
    f(1, x.user); f(2, x.database); f(3, x.application); f(4, x.query); f(5, x.settings);
}
void fields(Is<Task> auto& x, auto&& f) { f(1, x.tid); f(2, x.name); f(3, x.session); f(4, x.client); }
void fields(Is<Stack> auto& x, auto&& f) { f(1, x.frames); }
void fields(Is<Origin> auto& x, auto&& f) {
    f(1, x.cause); f(2, x.detail); f(3, x.process); f(4, x.path); f(5, x.inferred); f(6, x.user_stack);
    f(7, x.task); f(8, x.dirtier); f(9, x.dirtier_task);
}
void fields(Is<Site> auto& x, auto&& f) {
    f(1, x.process); f(2, x.tid); f(3, x.call); f(4, x.path); f(5, x.disks); f(6, x.victim); f(7, x.task);
}

void fields(Is<Tick> auto&, auto&&) {}
void fields(Is<Request> auto& x, auto&& f) {
    f(2, x.in_device); f(3, x.queued); f(4, x.disk); f(5, x.operation); f(6, x.bytes); f(7, x.origin);
    f(8, x.limited_cgroup); f(9, x.fua); f(10, x.failed); f(11, x.more); f(12, x.unfinished); f(13, x.waiter);
    f(14, x.counted);
}
void fields(Is<Sleep> auto& x, auto&& f) {
    f(2, x.duration); f(3, x.run_queue); f(4, x.site); f(5, x.stack); f(6, x.waker); f(7, x.waker_tid);
    f(8, x.io_wait); f(9, x.continues); f(10, x.bracketed); f(11, x.unfinished); f(12, x.waker_task);
}
void fields(Is<Call> auto& x, auto&& f) {
    f(2, x.duration); f(3, x.site); f(4, x.result); f(5, x.flags); f(6, x.offset); f(7, x.length);
    f(8, x.submitted_bytes); f(9, x.had_dirty_pages); f(10, x.on_overlay);
    f(11, x.file_grew); f(12, x.elsewhere);
}
void fields(Is<Commit> auto& x, auto&& f) { f(2, x.duration); f(3, x.disks); f(4, x.tid); }
void fields(Is<FlusherWork> auto& x, auto&& f) { f(2, x.duration); f(3, x.origin); f(4, x.bytes); f(5, x.on_cpu); }
void fields(Is<Loss> auto& x, auto&& f) { f(2, x.duration); f(3, x.count); f(4, x.counter); }
void fields(Is<DirtyMemory> auto& x, auto&& f) {
    f(2, x.dirty); f(3, x.writeback); f(4, x.background_threshold); f(5, x.threshold); f(6, x.cached);
}
void fields(Is<CpuUse> auto& x, auto&& f) { f(2, x.busy); f(3, x.all); f(4, x.kswapd); }
void fields(Is<Retuning> auto& x, auto&& f) { f(2, x.settings); }
void fields(Is<Latency> auto& x, auto&& f) {
    f(1, x.mean); f(2, x.stddev); f(3, x.p50); f(4, x.p95); f(5, x.p99); f(6, x.p999); f(7, x.max);
}
void fields(Is<Histogram::Bucket> auto& x, auto&& f) { f(1, x.index); f(2, x.count); }
void fields(Is<Histogram> auto& x, auto&& f) {
    f(1, x.buckets); f(2, x.count); f(3, x.sum_ms); f(4, x.sum_squares_ms); f(5, x.max_ms);
}
void fields(Is<LoadSample> auto& x, auto&& f) {
    f(2, x.duration); f(3, x.transactions); f(4, x.latency); f(5, x.histogram); f(6, x.failed);
    f(7, x.skipped); f(8, x.late); f(9, x.lag_ms); f(10, x.oldest_waiting_ms); f(11, x.line);
    f(12, x.is_overloaded);
}
void fields(Is<Phase> auto& x, auto&& f) {
    f(2, x.kind); f(3, x.bytes); f(4, x.reason); f(5, x.approximate); f(6, x.may_lack_phases);
}
void fields(Is<LogWait> auto& x, auto&& f) { f(2, x.duration); f(3, x.process); f(4, x.task); f(5, x.unfinished); }
void fields(Is<Wakeup> auto& x, auto&& f) {
    f(2, x.duration); f(3, x.site); f(4, x.waker); f(5, x.wait); f(6, x.blocks); f(7, x.for_lock); f(8, x.has_rhythm);
    f(9, x.unfinished);
}
void fields(Is<LogBytes> auto& x, auto&& f) { f(2, x.bytes); f(3, x.process); f(4, x.task); }
void fields(Is<RelationName> auto& x, auto&& f) { f(2, x.server); f(3, x.file); f(4, x.relation); }
void fields(Is<ServerFound> auto& x, auto&& f) { f(2, x.facts); }
void fields(Is<Notice> auto& x, auto&& f) {
    f(2, x.duration); f(3, x.age); f(4, x.sense); f(5, x.server); f(6, x.kind); f(7, x.words); f(8, x.pid);
}
void fields(Is<Rest> auto& x, auto&& f) { f(2, x.duration); f(3, x.sample); }
void fields(Is<ClockStep> auto& x, auto&& f) { f(2, x.step); }
void fields(Is<Blindness> auto& x, auto&& f) { f(2, x.kind); f(3, x.subject); }

void fields(Is<Disk> auto& x, auto&& f) {
    f(1, x.name); f(2, x.model); f(3, x.scheduler); f(4, x.write_cache); f(5, x.fua); f(6, x.rotational);
    f(7, x.backing_file); f(8, x.beneath);
}
void fields(Is<FileSystem> auto& x, auto&& f) {
    f(1, x.path); f(2, x.mount_point); f(3, x.type); f(4, x.options); f(5, x.source);
    f(6, x.overlay_options); f(7, x.layers); f(8, x.disks);
}
void fields(Is<Unseen> auto& x, auto&& f) { f(1, x.kind); f(2, x.subject); }
void fields(Is<Lack> auto& x, auto&& f) { f(1, x.words); f(2, x.hides_waits); }
void fields(Is<VictimFilter> auto& x, auto&& f) { f(1, x.pids); f(2, x.comms); f(3, x.cgroups); }
void fields(Is<std::pair<std::string, std::string>> auto& x, auto&& f) { f(1, x.first); f(2, x.second); }
void fields(Is<Header> auto& x, auto&& f) {
    f(1, x.version); f(2, x.command); f(3, x.kernel); f(4, x.hostname); f(5, x.start); f(6, x.start_unix);
    f(7, x.traced); f(8, x.calls_hooked); f(9, x.recorder_pid); f(10, x.slower_than); f(11, x.victims);
    f(12, x.file_systems); f(13, x.disks); f(14, x.settings); f(15, x.limitations); f(16, x.unseen);
    f(17, x.finds_earlier_waits); f(18, x.times_async_io); f(19, x.expects_load); f(20, x.follows_wakeups);
    f(21, x.lacks);
}
// clang-format on

}  // namespace wbt::stored
