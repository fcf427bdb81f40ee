#include "analysis/trace/entities.h"

#include <functional>

namespace wbt {
namespace {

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
    origin.key =
        combine(3, static_cast<std::uint64_t>(origin.detail), static_cast<std::uint64_t>(origin.cause),
                origin.process, origin.path, origin.inferred, origin.user_stack);
    return std::make_shared<const Origin>(std::move(origin));
}

SiteRef share(Site site) {
    site.key = combine(4, site.process, site.tid, static_cast<std::uint64_t>(site.call), site.path,
                       site.disks, site.victim);
    return std::make_shared<const Site>(std::move(site));
}

}  // namespace wbt
