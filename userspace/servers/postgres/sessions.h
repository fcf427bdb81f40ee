// Who each of the server's processes serves, what it runs and what it waits for: all from its memory.
#pragma once

#include "userspace/probe/senses.h"
#include "userspace/servers/postgres/cluster.h"
#include "userspace/servers/postgres/running_settings.h"

namespace wbt::postgres {

struct SessionChoices {
    bool statements = true, log_waits = true;
    LoginSettings settings;
};

// Fills in the layout and its functions. Returns a line for each thing that this server does not show.
Result<std::vector<std::string>> sense_sessions(const Cluster& cluster, SessionChoices choices,
                                                ServerSenses& senses);

// The user and the database, where a process's title has them.
ServerSession login_in_title(std::string_view title);

ServerWait wait_named(std::uint32_t code);

}  // namespace wbt::postgres
