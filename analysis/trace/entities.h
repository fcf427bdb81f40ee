// The immutable things that events refer to. Events share them by pointer, so memory is bounded by
// what is still in use. Each has a `key`, a hash of its content, which stands for it in maps.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include <string>
#include <string_view>
#include "analysis/base/privacy.h"
#include "analysis/trace/vocabulary.h"

namespace wbt {

struct Process {
    std::uint32_t pid = 0;
    ProgramText comm;
    PathText cgroup;          // its path; empty when unknown
    PublicText role;          // in its server, in the profile's words; empty when it has none
    std::uint32_t birth = 0;  // in hundredths of a second since boot; it tells apart two users of one pid
    // In Kubernetes, "NAMESPACE/NAME" and the container's name in the pod; empty when unknown.
    PathText pod;
    LoginText container_name;
    std::uint64_t key = 0;

    std::string_view role_or_comm() const { return role.empty() ? std::string_view(comm) : role; }
};
using ProcessRef = std::shared_ptr<const Process>;

// True across an exec, or a move to another cgroup.
inline bool is_same_process(const ProcessRef& one, const Process& other) {
    return one && one->pid == other.pid && (one->birth == other.birth || one->birth == 0 || other.birth == 0);
}

using Settings = std::map<PublicText, ValueText>;

// A server's connection, and what it is doing. Any of it can be empty, for unknown.
struct ServerSession {
    LoginText user, database, application;
    DroppedText query;  // without its literals
    Settings settings;  // those of its user and database, which override the server's

    bool empty() const { return user.empty() && database.empty() && application.empty() && query.empty(); }
};

// A thread at one piece of work: it is another task under a new name, or in another statement.
struct Task {
    std::uint32_t tid = 0;
    ProgramText name;
    ServerSession session;
    ProcessRef client;  // the process that it does this work for, whose session that then is
    std::uint64_t key = 0;
};
using TaskRef = std::shared_ptr<const Task>;

// The task of a helper's client.
TaskRef as_client(const Task& helper);

// Whether their names, less any numbers, tell that two threads of one process have different jobs.
bool have_other_jobs(const Task& one, const Task& other);
// Equal for threads of which that is false.
std::uint64_t job_hash(const Process& process, const TaskRef& task);

// Equal for those that also run one statement, in one process. 0 without a process.
std::uint64_t work_hash(const ProcessRef& process, const TaskRef& task);

// Function names, innermost first.
struct Stack {
    std::vector<PublicText> frames;
    std::uint64_t key = 0;
};
using StackRef = std::shared_ptr<const Stack>;

// Whose work something is. docs/method.md says what `process` and `path` name for each cause.
struct Origin {
    Cause cause = Cause::unexplained;
    Detail detail = Detail::none;
    ProcessRef process;  // null when unknown
    PathText path;
    bool inferred = false;
    StackRef user_stack;  // of the call that asked for a flush, under --stacks
    TaskRef task;         // the thread of `process`; null when unknown
    // Whose bytes it flushed, where a flush is of everybody's: a file system's, or a shared log's.
    ProcessRef dirtier;
    TaskRef dirtier_task;
    // These two are not stored. Where `path` stands for many files, the largest of them.
    PathText main_file;
    std::optional<PublicText> work;  // as in Role; it is kept here only once the names are hidden
    std::uint64_t key = 0;

    const TaskRef& bytes_task() const { return dirtier ? dirtier_task : task; }
    bool is_by_dirtier() const { return dirtier && is_same_process(process, *dirtier); }
    // The dirtier produced these bytes of a shared log, so they are its doing (rule 12).
    bool has_producer() const {
        return dirtier && !(cause == Cause::app_flush && flushes_everything(detail));
    }
};
using OriginRef = std::shared_ptr<const Origin>;

// A thread in a call.
struct Site {
    ProcessRef process;  // never null
    std::uint32_t tid = 0;
    CallName call = CallName::none;
    PathText path;
    std::uint32_t disks = 0;  // bit n: Metadata::disks[n] lies beneath the file system
    bool victim = false;      // a user task on a file system that --path named
    TaskRef task;             // null when unknown
    std::uint64_t key = 0;

    // The process whose work it is doing.
    const ProcessRef& owner() const { return task && task->client ? task->client : process; }
};
using SiteRef = std::shared_ptr<const Site>;

// Fills in the key.
ProcessRef share(Process process);
TaskRef share(Task task);
StackRef share(Stack stack);
OriginRef share(Origin origin);
SiteRef share(Site site);

// Empty where the path does not tell.
struct CgroupOwner {
    std::string unit;       // "postgresql@15-main.service"
    std::string container;  // the first 12 digits of its id, or an LXC container's name
    std::string pod_uid;    // in Kubernetes
};

// Reads the way that systemd and the container runtimes name their cgroups.
CgroupOwner owner_of_cgroup(std::string_view path);

}  // namespace wbt
