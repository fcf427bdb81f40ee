#include "analysis/trace/entities.h"

#include <functional>

namespace wbt {
namespace {

struct CauseWords {
    std::string_view name;
    std::string_view label;
};

constexpr PerCause<CauseWords> cause_words{{
    {"unexplained", "unexplained"},
    {"kernel_writeback", "kernel writeback"},
    {"app_flush", "application flush"},
    {"journal", "journal"},
    {"other_io", "other I/O"},
    {"io_limit", "I/O limit"},
    {"device", "device"},
    {"lock", "lock"},
    {"cpu", "CPU"},
}};

std::uint64_t hash_of(std::uint64_t number) {
    return number;
}

std::uint64_t hash_of(const std::string& text) {
    return std::hash<std::string>{}(text);
}

template <class T>
std::uint64_t hash_of(const std::shared_ptr<const T>& shared) {
    return shared ? shared->key : 0;
}

template <class... Fields>
std::uint64_t combine(std::uint64_t key, const Fields&... fields) {
    ((key = (key ^ hash_of(fields)) * 0x9e3779b97f4a7c15U, key ^= key >> 29), ...);
    return key;
}

}  // namespace

std::string_view name_of(Cause cause) {
    return cause_words[static_cast<std::size_t>(cause)].name;
}

std::string_view label_of(Cause cause) {
    return cause_words[static_cast<std::size_t>(cause)].label;
}

bool is_sync_call(std::string_view call) {
    return call == "fdatasync" || call == "fsync" || call == "sync_file_range" || call == "msync" ||
           call == "syncfs" || call == "sync";
}

ProcessRef share(Process process) {
    process.key = combine(1, process.comm, process.pid, process.cgroup, process.role, process.birth);
    return std::make_shared<const Process>(std::move(process));
}

StackRef share(Stack stack) {
    stack.key = 2;
    for (const std::string& frame : stack.frames) stack.key = combine(stack.key, frame);
    return std::make_shared<const Stack>(std::move(stack));
}

OriginRef share(Origin origin) {
    origin.key = combine(3, origin.detail, static_cast<std::uint64_t>(origin.cause), origin.process,
                         origin.path, origin.inferred, origin.user_stack);
    return std::make_shared<const Origin>(std::move(origin));
}

SiteRef share(Site site) {
    site.key = combine(4, site.process, site.tid, site.call, site.path, site.disks, site.victim);
    return std::make_shared<const Site>(std::move(site));
}

}  // namespace wbt
