// What this kernel, mount and device allow, and what to change. It changes nothing.
#pragma once

#include <string>
#include <vector>

#include "analysis/base/named_enum.h"
#include "analysis/trace/metadata.h"
#include "userspace/probe/session.h"
#include "userspace/sys/storage.h"

namespace wbt::doctor {

WBT_NAMED_ENUM(Status, ok, warning, problem)  // a problem stops `record`

struct Check {
    std::string name;
    Status status = Status::ok;
    std::string finding;
    std::string remedy;
};

// Privileges and kernel features. It really loads the programs, where it may.
std::vector<Check> check_tracing(const Storage& storage, const Session::OnRefusal& on_refusal);

// File systems, disks and dirty settings, judged from these facts alone.
std::vector<Check> check_settings(const Metadata& machine, std::uint64_t background_threshold,
                                  std::uint64_t threshold);

// All that is needed to mend a refusal. It has no name of a host, user, process or path.
std::string bug_report(const Metadata& machine, const std::vector<Check>& checks,
                       const std::vector<Refusal>& refusals);

}  // namespace wbt::doctor
