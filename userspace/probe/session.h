// The loaded BPF programs. They are detached when this is destroyed or the process ends: nothing is pinned.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "analysis/base/result.h"
#include "analysis/trace/metadata.h"
#include "bpf/events.h"
#include "userspace/probe/hooks.h"
#include "userspace/probe/outlook.h"
#include "userspace/probe/refusal.h"
#include "userspace/sys/files.h"
#include "userspace/sys/storage.h"

struct bpf_program;
struct tracer_bpf;
struct ring_buffer;

namespace wbt {

struct SessionOptions {
    bool hook_calls = true;
    bool user_stacks = false;
    wbt_server server{};
    bool may_rest = false;
};

// Fails, with the remedy, when this process or this kernel cannot run the programs.
Result<void> check_privileges();
Result<void> check_btf();

std::vector<std::string> required_tracepoints();

// WBTRACE_WITHOUT lists what to do without, so that tests can see how the answer narrows.
bool switched_off(std::string_view feature);

// What the decoder needs of the kernel side, so that its tests need no root.
class RecordSource {
  public:
    using RecordSink = std::function<void(std::span<const std::byte>)>;
    virtual ~RecordSource() = default;

    // False when it stopped at a record whose writer was preempted: older events may then still come.
    virtual bool drain(const RecordSink& sink) = 0;
    // The counts since the previous call.
    virtual std::array<wbt_loss_counter, WBT_LOSS_KINDS> take_losses() = 0;
    virtual std::vector<wbt_sleep> sleeps_in_progress() const = 0;
    // The stacks of those that began by `until`, each only once.
    virtual std::vector<wbt_sleeper> unwind_sleepers(__u64 until) = 0;
    virtual std::vector<wbt_issued> requests_in_progress() const = 0;
    // The oldest that each victim's thread awaits, if it was queued by `until`.
    virtual std::vector<wbt_awaited> awaited_requests(__u64 until) = 0;
    virtual std::vector<wbt_backend> waiting_backends() const = 0;
    virtual std::vector<std::uint64_t> user_stack(std::uint32_t id) const = 0;
    // Makes the kernel side send each name again before its next use.
    virtual void renew_names() = 0;
};

class Session final : public RecordSource {
  public:
    // It also hears of the refusals that cost only a feature.
    using OnRefusal = std::function<void(const Refusal&)>;

    static Result<std::unique_ptr<Session>> open(const Storage& storage, const SessionOptions& options,
                                                 const OnRefusal& on_refusal = {});
    ~Session() override;

    // As events show it, which is not what getpid() says where /proc is another pid namespace's.
    std::uint32_t own_pid() const { return own_pid_; }

    const std::vector<Lack>& lacks() const { return lacks_; }
    bool times_async_io() const { return times_async_io_; }

    // Those that the hooks have not met yet. It comes before sweep().
    void enter_backends(const std::vector<wbt_backend>& backends);

    // Takes up the sleeps and requests that began before the hooks were attached. False when it could not.
    bool sweep();
    // To be called every 25 ms. It stands in for a hook that old kernels lack.
    void find_unhooked_sleeps(Micros now);

    // The next four need this.
    bool may_rest() const;
    Outlook look();
    // Of context switches, while awake.
    std::uint64_t take_switches();
    // The costly hooks return at once, but stay attached: to attach one, the kernel patches its running code.
    void rest();
    // sweep() should follow.
    void wake();

    // How often, machine-wide, the kernel is known to have passed over one of the programs.
    std::uint64_t take_skipped_hooks();

    bool drain(const RecordSink& sink) override;
    std::array<wbt_loss_counter, WBT_LOSS_KINDS> take_losses() override;
    std::vector<wbt_sleep> sleeps_in_progress() const override;
    std::vector<wbt_sleeper> unwind_sleepers(__u64 until) override;
    std::vector<wbt_issued> requests_in_progress() const override;
    std::vector<wbt_awaited> awaited_requests(__u64 until) override;
    std::vector<wbt_backend> waiting_backends() const override;
    std::vector<std::uint64_t> user_stack(std::uint32_t id) const override;
    void renew_names() override;

  private:
    Session() = default;
    Result<SessionOptions> load(const Storage& storage, const SessionOptions& wanted,
                                const OnRefusal& on_refusal);
    Result<void> choose_programs(const Storage& storage, const SessionOptions& options);
    bpf_program* program_named(std::string_view name) const;
    Result<void> map_ring();
    Result<void> attach(const Storage& storage, const SessionOptions& options, const OnRefusal& on_refusal);
    void attach_optional(const OptionalHook& hook);
    bool attach_to(const char* tracepoint, const bpf_program* program);

    tracer_bpf* programs_ = nullptr;
    ring_buffer* ring_ = nullptr;
    // libbpf 1.1 does not show these: the consumer's position, and a page later the producer's.
    std::array<const volatile unsigned long*, 2> ring_positions_{};
    unsigned long drain_until_ = 0;
    const RecordSink* sink_ = nullptr;
    std::vector<UniqueFd> links_;
    UniqueFd unwinder_;
    std::vector<UniqueFd> disk_folders_;  // in sysfs
    std::vector<wbt_traffic> traffic_taken_;
    std::vector<Lack> lacks_;
    std::array<std::uint64_t, WBT_LOSS_KINDS> losses_taken_{};
    std::uint64_t skipped_taken_ = 0, switches_taken_ = 0;
    Micros searched_at_ = 0;
    std::uint32_t own_pid_ = 0, backends_entered_ = 0;
    bool times_async_io_ = true, searches_for_sleeps_ = false;
};

}  // namespace wbt
