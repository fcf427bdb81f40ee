// The raw facts of a trace. Each event's `time` is when it ended, on the trace's clock, and a trace
// holds them in that order.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "analysis/base/units.h"
#include "analysis/stats/histogram.h"
#include "analysis/trace/entities.h"

namespace wbt {

// The numbers are stored in traces. `other` is a later version's.
enum class Operation : std::uint8_t { write, read, flush, discard, other };

// A block request that a disk completed. One that merged several origins is stored as consecutive
// pieces, of which all but the last have `more` set.
struct Request {
    Micros time = 0;
    Micros in_device = 0;  // from issue to completion
    Micros queued = 0;     // in the block layer before that
    std::uint32_t disk = 0;
    Operation operation = Operation::write;
    std::uint64_t bytes = 0;
    OriginRef origin;            // never null
    std::string limited_cgroup;  // the cgroup whose I/O limit held it back before it was queued
    bool fua = false;            // sent to the disk as a write that is durable on completion
    bool failed = false;
    bool more = false;
    bool unfinished = false;    // a sighting: still in the disk at `time`
    std::uint32_t counted = 0;  // at rest: it stands for this many fast requests, and has all their bytes
    SiteRef waiter;             // the victim that submitted it asynchronously, and so waits without a sleep

    std::uint32_t requests() const { return more ? 0 : std::max(counted, 1U); }
};

// A thread was off the CPU inside a call on a traced file system.
struct Sleep {
    Micros time = 0;  // when it ran again
    Micros duration = 0;
    Micros run_queue = 0;  // the last part of `duration`, in which it was runnable
    SiteRef site;          // never null
    StackRef stack;        // kernel stack; null for short sleeps
    ProcessRef waker;      // who woke it, for long sleeps; null for an interrupt
    std::uint32_t waker_tid = 0;
    bool io_wait = false;     // the kernel counted it as waiting for I/O
    bool continues = false;   // same call as the thread's previous sleep
    bool bracketed = false;   // a Call event will close the call
    bool unfinished = false;  // a sighting: still asleep at `time`
    TaskRef waker_task;
};

// A hooked system call returned. Every sync call is stored, other calls only when they were slow.
struct Call {
    Micros time = 0;
    Micros duration = 0;
    SiteRef site;             // never null
    std::int64_t result = 0;  // 0 or minus errno
    std::uint32_t flags = 0;  // flags, offset and length are sync_file_range's
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
    std::uint64_t submitted_bytes = 0;  // file data that the thread itself sent to the disk
    bool had_dirty_pages = false;       // the file, on entry; for a durable sync, direct writes count too
    bool on_overlay = false;
    bool file_grew = false;  // since its previous sync
    Micros elsewhere = 0;    // asleep, but not seen to be on a victim's file system
};

// The journal of a traced file system committed, or its log was written.
struct Commit {
    Micros time = 0;
    Micros duration = 0;
    std::uint32_t disks = 0;
    std::uint32_t tid = 0;
};

// One round of the kernel's flusher.
struct FlusherWork {
    Micros time = 0;
    Micros duration = 0;
    OriginRef origin;  // never null
    std::uint64_t bytes = 0;
    Micros on_cpu = 0;  // known in a trace that has CpuUse events
};

// Events were lost somewhere in (time - duration, time].
struct Loss {
    Micros time = 0;
    Micros duration = 0;
    std::uint64_t count = 0;
    std::string counter;  // which limit was hit
};

// Hooks that the kernel did not run. No event is missing for these: they were another disk's, or a
// later hook made up the record.
constexpr std::string_view skipped_hooks_counter = "skipped_hooks";

// Machine-wide dirty memory, in bytes.
struct DirtyMemory {
    Micros time = 0;
    std::uint64_t dirty = 0;
    std::uint64_t writeback = 0;
    std::uint64_t background_threshold = 0;
    std::uint64_t threshold = 0;
    std::uint64_t cached = 0;  // the whole page cache; 0 when unknown
};

// The machine's CPU time since it booted.
struct CpuUse {
    Micros time = 0;
    Micros busy = 0, all = 0;
    std::optional<std::uint64_t> kswapd;  // in microseconds; empty where its threads cannot be seen
};

// A setting that steers writeback has changed. These are all of them from now on.
struct Retuning {
    Micros time = 0;
    Settings settings;  // as tuning_of() lists them
};

struct Latency {
    std::optional<double> mean, stddev, p50, p95, p99, p999, max;  // milliseconds
};

// Empty for an empty histogram.
inline Latency latency_of(const Histogram& all) {
    if (all.count == 0) return {};
    return {all.mean_ms(),
            all.stddev_ms(),
            all.quantile_ms(0.5),
            all.quantile_ms(0.95),
            all.quantile_ms(0.99),
            all.quantile_ms(0.999),
            all.max_ms};
}

inline constexpr std::array latency_figures{
    std::pair{"mean", &Latency::mean}, std::pair{"stddev", &Latency::stddev},
    std::pair{"p50", &Latency::p50},   std::pair{"p95", &Latency::p95},
    std::pair{"p99", &Latency::p99},   std::pair{"p999", &Latency::p999},
    std::pair{"max", &Latency::max}};

// What the load completed in (time - duration, time]: from the driver, or from another tool's output.
struct LoadSample {
    Micros time = 0;
    Micros duration = 0;
    double transactions = 0;
    Latency latency;      // for a source without a histogram; all empty when nothing completed
    Histogram histogram;  // of every transaction, where the source has them
    std::uint64_t failed = 0;
    std::optional<std::uint64_t> skipped, late;
    std::optional<double> lag_ms;
    std::optional<double> oldest_waiting_ms;  // the age at `time` of the oldest open transaction
    DroppedText line;                         // the other tool's own progress line
    bool is_overloaded = false;  // the lag only grows, since the load asks for more than the server can do
};

// The numbers are stored in traces. Without write_start, the write phase begins with the checkpoint.
enum class PhaseKind : std::uint8_t { checkpoint_start, sync_start, sync_end, checkpoint_end, write_start };

// A checkpoint of the driver or of the database entered a phase.
struct Phase {
    Micros time = 0;
    PhaseKind kind = PhaseKind::checkpoint_start;
    std::optional<std::uint64_t> bytes;  // written by the checkpoint; on checkpoint_end
    ValueText reason;                    // "time", "wal", "immediate force wait"; on checkpoint_start
    bool approximate = false;
    bool may_lack_phases = false;  // on checkpoint_start: a phase whose end is not marked has no known length
};

// A process waited inside the database for another one's log flush.
struct LogWait {
    Micros time = 0;
    Micros duration = 0;
    ProcessRef process;  // never null
    TaskRef task;
    bool unfinished = false;  // a sighting
};

// A thread woke another, which had slept for a lock or a pipe. Those of a server's own waits are all stored;
// the others only where the waker had lately been waiting, on the file system or like this.
struct Wakeup {
    Micros time = 0;
    Micros duration = 0;  // of the sleep
    SiteRef site;         // the sleeper's; never null
    SiteRef waker;        // null only in a sighting
    PublicText wait;      // the server's name for it, "Lock:tuple"; empty when no server tells
    bool blocks = false;  // the server says that its client was kept from its work, not waiting for a result
    bool for_lock = false;    // these two without a server: it slept on a futex, a semaphore or a file lock
    bool has_rhythm = false;  // until then it had steadily been sleeping for timers or sockets
    bool unfinished = false;  // a sighting
};

// A server's process has added to the shared log, since its last such event.
struct LogBytes {
    Micros time = 0;
    std::uint64_t bytes = 0;
    ProcessRef process;  // never null
    TaskRef task;
};

// One more entry for Server::relations. It holds for the whole trace.
struct RelationName {
    Micros time = 0;
    PublicText server;
    PathText file;
    TableText relation;
};

// A server that showed up in the trace has been looked at. What was found holds from then on.
struct ServerFound {
    Micros time = 0;
    Settings facts;  // as stored_settings() lists a server's
};

// What a server's log says of a stretch of time. It can be read long after that.
struct Notice {
    Micros time = 0;
    Micros duration = 0;  // of the stretch; 0 when the log gives none
    Micros age = 0;       // how long before `time` the stretch ended
    NoticeSense sense = NoticeSense::other;
    PublicText server;      // the name of its profile
    PublicText kind;        // "memtables"
    PublicText words;       // "RocksDB held writes back until a memtable was flushed"
    std::uint32_t pid = 0;  // 0 when unknown
};

// The wall clock was set, or the machine was suspended. The trace's clock goes on evenly.
struct ClockStep {
    Micros time = 0;
    Micros step = 0;  // negative when it went back
};

// The recorder is blind to something that was not there at the start. It says so for as long as that lasts.
struct Blindness {
    Micros time = 0;
    BlindKind kind = BlindKind::other;
    PathText subject;  // as in Unseen
};

// The recorder was at rest in (time - duration, time]: it timed no wait, and its lookout saw no trouble.
struct Rest {
    Micros time = 0;
    Micros duration = 0;
    Micros sample = 0;  // it now wakes by the clock, so this much of what follows stands for the rest too
};

// Nothing happened up to `time`. It lets the analysis finish seconds in which all was idle.
struct Tick {
    Micros time = 0;
};

// Keeps a large and rare fact outside of Event, whose size sets the recorder's speed and memory.
template <class T>
class Boxed {
  public:
    Boxed(T fact = {}) : fact_(std::make_unique<T>(std::move(fact))) {}
    Boxed(const Boxed& other) : Boxed(*other) {}
    Boxed(Boxed&&) noexcept = default;
    Boxed& operator=(const Boxed& other) { return *this = Boxed(other); }
    Boxed& operator=(Boxed&&) noexcept = default;
    ~Boxed() = default;

    T& operator*() { return *fact_; }
    const T& operator*() const { return *fact_; }

  private:
    std::unique_ptr<T> fact_;
};

// The position of each alternative is stored in traces: append only.
using Event = std::variant<Tick, Request, Sleep, Call, Commit, FlusherWork, Loss, DirtyMemory,
                           Boxed<LoadSample>, Phase, LogWait, ClockStep, Blindness, Wakeup, LogBytes,
                           RelationName, ServerFound, Boxed<Notice>, Rest, CpuUse, Retuning>;
using EventSink = std::function<void(const Event&)>;

auto& unboxed(auto& held) {
    if constexpr (requires { *held; }) {
        return *held;
    } else {
        return held;
    }
}

// Calls `visit` with the event's fact. It is a chain of tests, frequent kinds first, because std::visit
// makes an indirect call for this many alternatives.
template <std::size_t index = 0>
decltype(auto) visit_fact(auto& event, const auto& visit) {
    if constexpr (index + 1 < std::variant_size_v<Event>) {
        if (event.index() != index) return visit_fact<index + 1>(event, visit);
    }
    return visit(unboxed(std::get<index>(event)));
}

inline Micros time_of(const Event& event) {
    return visit_fact(event, [](const auto& fact) { return fact.time; });
}

inline bool is_load_sample(const Event& event) {
    return std::holds_alternative<Boxed<LoadSample>>(event);
}

}  // namespace wbt
