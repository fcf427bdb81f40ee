#include "userspace/load/processes.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "userspace/sys/clock.h"

namespace wbt::load {
namespace {

void become_child(const char* comm, pid_t parent, int kept_descriptor) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    prctl(PR_SET_NAME, comm);
    // Latency counts from the scheduled start, so a late wake-up would be charged to the disk.
    prctl(PR_SET_TIMERSLACK, 1);
    // These reach the whole process group, and it is for the parent to wind the load down.
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGXFSZ}) std::signal(number, SIG_IGN);
    // The parent's descriptors would keep its BPF programs attached.
    close_range(STDERR_FILENO + 1, kept_descriptor - 1, 0);
    close_range(kept_descriptor + 1, ~0U, 0);
}

}  // namespace

Result<std::unique_ptr<Processes>> Processes::prepare(const LoadOptions& options,
                                                      const Workspace& workspace) {
    WBT_TRY(memory, SharedMemory::map(options.data.pages()));
    std::unique_ptr<Processes> processes(new Processes(options, std::move(memory)));
    const bool has_clients = options.clients.count > 0;
    const bool has_checkpointer = options.checkpoint.interval > 0;
    if (has_clients) WBT_CHECK(processes->fork_child(processes->clients_, run_clients, workspace));
    if (has_checkpointer)
        WBT_CHECK(processes->fork_child(processes->checkpointer_, run_checkpointer, workspace));
    const bool has_writers = !std::ranges::all_of(options.writers, &WriterOptions::is_of_clients);
    if (has_writers) WBT_CHECK(processes->fork_child(processes->writers_, run_writers, workspace));
    while (processes->shared().ready_children < int{has_clients} + int{has_checkpointer} + int{has_writers}) {
        WBT_CHECK(processes->check());
        usleep(millisecond);
    }
    WBT_CHECK(processes->check());
    return processes;
}

Processes::~Processes() {
    std::ignore = stop();
}

Result<void> Processes::fork_child(Child& child, Work work, const Workspace& workspace) {
    const pid_t parent = getpid();
    const pid_t pid = fork();
    if (pid < 0) {
        const int code = errno;
        return fail_errno(code, fmt::format("cannot start {}", child.comm));
    }
    if (pid == 0) {
        become_child(child.comm, parent, workspace.descriptor());
        // An exception must not unwind into the parent's frames, whose destructors remove its files.
        [&]() noexcept { shared().stop_on(work(options_, workspace, *memory_)); }();
        _exit(0);
    }
    child.pid = pid;
    return {};
}

void Processes::begin(Micros start) {
    shared().start_ns = to_ns(start);
    shared().started.open();
}

void Processes::end_at(Micros end) {
    shared().end_ns = to_ns(end);
}

void Processes::reap(Child& child, int wait_flags) {
    int status = 0;
    if (child.pid == 0 || TEMP_FAILURE_RETRY(waitpid(child.pid, &status, wait_flags)) == 0) return;
    child.pid = 0;
    if (!WIFSIGNALED(status) || abandoned_) return;
    shared().stop_on(
        fail(fmt::format("{} was ended by a signal: {}", child.comm, strsignal(WTERMSIG(status))),
             "if nobody killed it, look for the out-of-memory killer in dmesg"));
}

Result<void> Processes::check() {
    for (Child* child : {&clients_, &checkpointer_, &writers_}) reap(*child, WNOHANG);
    return shared().error.check();
}

void Processes::ask_to_stop() {
    shared().stopped.open();
    shared().started.open();
    // Somebody may have stopped a child, to see what a pause looks like.
    signal_children(SIGCONT);
}

void Processes::abandon() {
    abandoned_ = true;
    signal_children(SIGKILL);
}

void Processes::signal_children(int number) const {
    for (const Child* child : {&clients_, &checkpointer_, &writers_}) {
        if (child->pid != 0) kill(child->pid, number);
    }
}

Result<void> Processes::stop() {
    ask_to_stop();
    for (Child* child : {&clients_, &checkpointer_, &writers_}) reap(*child, 0);
    return shared().error.check();
}

}  // namespace wbt::load
