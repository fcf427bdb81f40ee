// The load's processes, as their parent sees them. Blame names processes, so the clients, the
// checkpointer and the other writers each have their own.
#pragma once

#include <sys/types.h>

#include <memory>

#include "userspace/load/options.h"
#include "userspace/load/shared_state.h"
#include "userspace/load/workspace.h"

namespace wbt::load {

constexpr const char* clients_comm = "wbt-clients";
constexpr const char* checkpointer_comm = "wbt-checkpoint";
constexpr const char* writer_comm = "wbt-writer";

class Processes {
  public:
    // Forks, and returns when the children are ready to begin. They die with the calling thread.
    static Result<std::unique_ptr<Processes>> prepare(const LoadOptions& options, const Workspace& workspace);
    ~Processes();

    void begin(Micros start);

    // No transaction is due from `end` on. Those due before it still run.
    void end_at(Micros end);

    // Fails once a child has failed or died.
    Result<void> check();
    bool clients_finished() const { return clients_.pid == 0; }

    // The children end as soon as their calls in progress return.
    void ask_to_stop();

    // Ends them in mid-transaction. That is then no error.
    void abandon();

    // Asks, and waits for them.
    Result<void> stop();

    const LoadOptions& options() const { return options_; }
    SharedState& shared() const { return memory_->state(); }

  private:
    using Work = Result<void> (*)(const LoadOptions&, const Workspace&, const SharedMemory&);
    struct Child {
        const char* comm;
        pid_t pid = 0;  // 0 when it is not running
    };

    Processes(const LoadOptions& options, std::unique_ptr<SharedMemory> memory)
        : options_(options), memory_(std::move(memory)) {}

    Result<void> fork_child(Child& child, Work work, const Workspace& workspace);
    void signal_children(int number) const;
    void reap(Child& child, int wait_flags);

    LoadOptions options_;
    std::unique_ptr<SharedMemory> memory_;
    Child clients_{clients_comm}, checkpointer_{checkpointer_comm}, writers_{writer_comm};
    bool abandoned_ = false;
};

// The work of the process wbt-clients: a thread for each client, until the load ends or is stopped.
Result<void> run_clients(const LoadOptions& options, const Workspace& workspace, const SharedMemory& memory);

// How far a checkpoint is ahead of its schedule, by PostgreSQL's IsCheckpointOnSchedule: its progress
// (0 to 1), scaled by the completion target, must lead both the time and the log volume used.
// Negative when it is behind either.
Micros checkpoint_lead(const LoadOptions& options, double progress, Micros elapsed, std::uint64_t log_bytes);

// The work of the process wbt-checkpoint, until the load ends or is stopped.
Result<void> run_checkpointer(const LoadOptions& options, const Workspace& workspace,
                              const SharedMemory& memory);

// The work of the process wbt-writer.
Result<void> run_writers(const LoadOptions& options, const Workspace& workspace, const SharedMemory& memory);

}  // namespace wbt::load
