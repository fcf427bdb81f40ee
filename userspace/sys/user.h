#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "analysis/base/result.h"

namespace wbt {

struct User {
    uid_t uid = 0;
    gid_t gid = 0;
    std::vector<gid_t> groups;
    std::string name;
    std::string home;
};

// The user who called sudo, when this process is root because of it.
std::optional<User> sudo_caller();
// Only the two numbers, which need no lookup.
std::optional<User> sudo_caller_ids();

Result<User> find_user(const std::string& name_or_uid);

// One of the CAP_ numbers.
bool has_capability(int number);

}  // namespace wbt
