// The immutable things that events refer to. Events share them by pointer, so memory is bounded by
// what is still in use. Each has a `key`, a hash of its content, which stands for it in maps.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace wbt {

// The numbers are stored in traces.
enum class Cause : std::uint8_t {
    unexplained,
    kernel_writeback,
    app_flush,
    journal,
    other_io,
    io_limit,
    device,
    lock,
    cpu,
};
constexpr std::size_t cause_count = 9;

template <class T>
using PerCause = std::array<T, cause_count>;

std::string_view name_of(Cause cause);   // "kernel_writeback"
std::string_view label_of(Cause cause);  // "kernel writeback"

struct Process {
    std::uint32_t pid = 0;
    std::string comm;
    std::string cgroup;       // its path; empty when unknown
    std::string role;         // "checkpointer", "backend", ...; empty when it has none
    std::uint32_t birth = 0;  // in hundredths of a second since boot; it tells apart two users of one pid
    std::uint64_t key = 0;
};
using ProcessRef = std::shared_ptr<const Process>;

// True across an exec, or a move to another cgroup.
inline bool is_same_process(const ProcessRef& one, const Process& other) {
    return one && one->pid == other.pid && (one->birth == other.birth || one->birth == 0 || other.birth == 0);
}

// Function names, innermost first.
struct Stack {
    std::vector<std::string> frames;
    std::uint64_t key = 0;
};
using StackRef = std::shared_ptr<const Stack>;

// Whose work something is. docs/method.md says what `process` and `path` name for each cause.
struct Origin {
    Cause cause = Cause::unexplained;
    std::string detail;
    ProcessRef process;  // null when unknown
    std::string path;
    bool inferred = false;
    StackRef user_stack;  // of the call that asked for a flush, under --stacks
    std::uint64_t key = 0;
};
using OriginRef = std::shared_ptr<const Origin>;

// A thread in a call.
struct Site {
    ProcessRef process;  // never null
    std::uint32_t tid = 0;
    std::string call;  // "fdatasync", "write", "page_fault", "io_uring"; empty for a kernel thread
    std::string path;
    std::uint32_t disks = 0;  // bit n: Metadata::disks[n] lies beneath the file system
    bool victim = false;      // a user task on a file system that --path named
    std::uint64_t key = 0;
};
using SiteRef = std::shared_ptr<const Site>;

// The calls whose job is to flush: fsync and its kin.
bool is_sync_call(std::string_view call);

// Fills in the key.
ProcessRef share(Process process);
StackRef share(Stack stack);
OriginRef share(Origin origin);
SiteRef share(Site site);

}  // namespace wbt
