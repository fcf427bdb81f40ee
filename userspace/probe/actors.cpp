#include "userspace/probe/actors.h"

#include <cstring>
#include <utility>

#include "userspace/sys/pid_namespace.h"

namespace wbt {
namespace {

constexpr std::size_t tasks_in_generation = 32768;

std::string name_in(std::span<const __u64, 2> words) {
    const auto* name = reinterpret_cast<const char*>(words.data());
    return {name, strnlen(name, words.size_bytes())};
}

std::uint64_t slot_of(std::uint32_t pid, std::uint32_t key) {
    return std::uint64_t{pid} << 32 | key;
}

}  // namespace

bool ActorTable::add(std::span<const std::byte> record) {
    wbt_session raw{};
    std::memcpy(&raw, record.data(), std::min(record.size(), sizeof raw));
    Task task{id_of(raw.task.tid), name_in(raw.task.name)};
    const bool of_server = record.size() > sizeof raw.task && senses_.session_of;
    if (const TaskRef served = task_of(raw.client)) {
        task.session = served->session;
        task.client = process_of(raw.client);
    } else if (of_server) {
        task.session = senses_.session_of(raw);
    }
    const bool forgetting = young_.size() >= tasks_in_generation;
    if (forgetting) old_ = std::exchange(young_, {}), by_content_.clear();
    const TaskRef shared = share(std::move(task));
    young_[slot_of(raw.task.pid, raw.task.key)] = {by_content_.try_emplace(shared->key, shared).first->second,
                                                   of_server ? senses_.role_of(raw) : ""};
    return forgetting;
}

// A task outside our pid namespace has no number here. It is shown with the host's, unless that would be
// taken for a task here: in --pid, in /proc, and in a chain of waits.
std::uint32_t ActorTable::id_of(std::uint32_t raw) {
    constexpr std::size_t most_ids = 65536;
    if ((raw & WBT_OUTSIDE) == 0) return raw;
    if (outside_ids_.size() >= most_ids) outside_ids_.clear();
    const auto [known, is_new] = outside_ids_.try_emplace(raw, raw);
    if (is_new && !pid_exists(raw - WBT_OUTSIDE)) known->second -= WBT_OUTSIDE;
    return known->second;
}

ProcessRef ActorTable::process_of(wbt_actor actor) {
    if (actor.pid == 0) return nullptr;
    const wbt_actor whole = actor;
    actor.task = 0;
    return cached(processes_, hash_record(0, actor), [&] {
        Process process{id_of(actor.pid), name_in(actor.comm), paths_.find(actor.cgroup), "", actor.birth};
        for (const auto& find_role : senses_.role_finders) {
            if (process.role.empty()) process.role = find_role(process);
        }
        if (process.role.empty()) process.role = entry_of(whole).role;
        if (senses_.name_pod) senses_.name_pod(process);
        return process;
    });
}

const ActorTable::Entry& ActorTable::entry_of(const wbt_actor& actor) const {
    static const Entry unknown;
    for (const auto* tasks : {&young_, &old_}) {
        if (const auto task = tasks->find(slot_of(actor.pid, actor.task)); task != tasks->end())
            return task->second;
    }
    return unknown;
}

std::pair<ProcessRef, TaskRef> ActorTable::owner_of(const wbt_actor& actor) {
    const TaskRef task = task_of(actor);
    if (!task || !task->client) return {process_of(actor), task};
    return {task->client, as_client(*task)};
}

}  // namespace wbt
