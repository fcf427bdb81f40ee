// What a server's discovery lends to the recording. The functions are called on the recorder's thread, so
// they must not wait.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/trace/entities.h"
#include "bpf/events.h"

namespace wbt {

struct ServerWait {
    PublicText name;  // these two are as in Wakeup
    bool blocks = false;
};

struct ServerSenses {
    // The first answer that is not empty is Process::role. Asked soon after the process's first event.
    std::vector<std::function<std::string(const Process&)>> role_finders;
    // Fills in Process::pod and Process::container_name, from the cgroup. It may be empty.
    std::function<void(Process&)> name_pod;
    // Told of each file as it gets a name in the trace, and again now and then.
    std::vector<std::function<void(const std::string& path)>> file_watchers;

    // With this, the kernel side reads the server's sessions, and the four functions below must be set.
    wbt_server layout{};
    std::function<std::vector<wbt_backend>()> running_backends;  // asked once, before the clock starts
    std::function<ServerSession(const wbt_session&)> session_of;
    std::function<std::string(const wbt_session&)> role_of;  // for one that has gone before it is looked up
    std::function<ServerWait(std::uint32_t code)> wait_of;
};

}  // namespace wbt
