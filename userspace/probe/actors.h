// The processes and threads that ring records name.
#pragma once

#include <span>

#include "userspace/probe/interning.h"
#include "userspace/probe/paths.h"
#include "userspace/probe/senses.h"

namespace wbt {

// It keeps references to both arguments.
class ActorTable {
  public:
    ActorTable(const PathTable& paths, const ServerSenses& senses) : paths_(paths), senses_(senses) {}

    // Takes a wbt_task or a wbt_session. True when it has begun to forget, as PathTable::add is.
    bool add(std::span<const std::byte> record);

    std::uint32_t id_of(std::uint32_t raw);
    // Both are null when unknown.
    ProcessRef process_of(wbt_actor actor);
    const TaskRef& task_of(const wbt_actor& actor) const { return entry_of(actor).task; }

    // The same two, but of its client where it works for one.
    std::pair<ProcessRef, TaskRef> owner_of(const wbt_actor& actor);

  private:
    struct Entry {
        TaskRef task;
        std::string role;
    };

    const Entry& entry_of(const wbt_actor& actor) const;

    const PathTable& paths_;
    const ServerSenses& senses_;
    Cache<Process> processes_;
    Cache<Task> by_content_;  // statements differ in their literals alone, far more often than not
    std::unordered_map<std::uint64_t, Entry> young_, old_;
    std::unordered_map<std::uint32_t, std::uint32_t> outside_ids_;
};

}  // namespace wbt
