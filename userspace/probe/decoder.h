// The one place where ring records become events.
#pragma once

#include <functional>
#include <span>
#include <unordered_map>

#include "analysis/trace/event.h"
#include "userspace/probe/actors.h"
#include "userspace/probe/session.h"
#include "userspace/symbols/symbols.h"

namespace wbt {

class Decoder {
  public:
    using Sink = std::function<void(Event&&)>;

    Decoder(RecordSource& source, const std::vector<FileSystem>& file_systems, ServerSenses senses, Sink sink,
            KernelSymbols symbols);

    // Gives the sink what the ring holds, and the losses. The result is RecordSource::drain's.
    bool drain();

    // Tells when the trace starts, so that earlier work is known as such.
    void begin(Micros start);

    // The same after a rest, in which the kernel side's stamps of sleeps have gone stale.
    void resume(Micros time);

    // How many it has decoded since the previous call.
    std::uint64_t take_records() { return std::exchange(records_, 0); }

    // Gives the sink a sighting of each sleep and wait for a server's lock older than `age`, of each thread's
    // oldest awaited request if that is as old, and then of each disk's oldest request. While nobody waits,
    // that too must be as old.
    void sight_unfinished(Micros now, Micros age);

  private:
    struct Sender {
        OriginRef origin;
        std::string limited_cgroup;
        wbt_origin raw{};
    };

    struct Sleeper {
        __u64 slept_at = 0;
        StackRef stack;
    };

    void decode(std::span<const std::byte> record);
    void report_losses();
    bool sight_sleeps(Micros now, Micros age);
    void sight_server_waits(Micros now, Micros age);
    bool sight_awaited(Micros now, Micros age);
    void sight_requests(Micros now, Micros age);
    bool is_backlog(const wbt_request& record);
    Sender sender_of(const wbt_tag& tag);
    Event request_of(const wbt_request& record, bool has_origin);
    Sleep sleep_of(const wbt_sleep& record);
    Call call_of(const wbt_return& record);
    SiteRef lock_site_of(const wbt_actor& actor, std::uint32_t tid);
    void send_wakeup(const wbt_wakeup& record);
    OriginRef origin_of(wbt_origin raw);
    SiteRef waiter_of(const wbt_origin& origin, std::uint32_t disk);
    SiteRef site_of(const wbt_actor& actor, std::uint32_t tid, const wbt_place& place);
    StackRef stack_of(std::span<const __u64> frames);
    StackRef user_stack_of(const Process& process, std::uint32_t id);

    RecordSource& source_;
    ServerSenses senses_;
    Sink sink_;
    MountWatch mount_watch_;  // before the table first reads the mounts
    PathTable paths_;
    KernelSymbols kernel_symbols_;
    UserSymbols user_symbols_;
    ActorTable actors_{paths_, senses_};
    Cache<Origin> origins_;
    Cache<Site> sites_;
    Cache<Stack> stacks_;
    Micros cached_since_ = 0;
    std::vector<Sender> last_senders_;
    std::unordered_map<std::uint32_t, Sleeper> sleepers_;      // those of the latest sighting
    std::unordered_map<std::uint64_t, wbt_dirtier> dirtiers_;  // by file
    Micros start_ = 0, awake_since_ = 0;
    std::uint64_t records_ = 0;
    Micros limit_told_at_ = 0;
    std::array<Micros, WBT_MAX_DISKS> backlog_until_{};
    OriginRef before_trace_ = share(Origin{Cause::unexplained, Detail::before_trace});
};

}  // namespace wbt
