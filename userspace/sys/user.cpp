#include "userspace/sys/user.h"

#include <fmt/core.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include "analysis/base/text.h"

namespace wbt {
namespace {

std::optional<unsigned> parse_id(const char* text) {
    return number_in<unsigned>(text == nullptr ? "" : text);
}

User user_of(const passwd& entry) {
    User user{entry.pw_uid, entry.pw_gid, {}, entry.pw_name, entry.pw_dir};
    int count = NGROUPS_MAX;
    user.groups.resize(count);
    getgrouplist(user.name.c_str(), user.gid, user.groups.data(), &count);
    user.groups.resize(count);
    return user;
}

}  // namespace

std::optional<User> sudo_caller() {
    const auto uid = parse_id(std::getenv("SUDO_UID"));
    if (geteuid() != 0 || !uid || *uid == 0) return std::nullopt;
    const passwd* entry = getpwuid(*uid);
    User user = entry != nullptr ? user_of(*entry) : User{.uid = *uid, .gid = *uid};
    user.gid = parse_id(std::getenv("SUDO_GID")).value_or(user.gid);
    return user;
}

Result<User> find_user(const std::string& name_or_uid) {
    const auto uid = parse_id(name_or_uid.c_str());
    const passwd* entry = uid ? getpwuid(*uid) : getpwnam(name_or_uid.c_str());
    if (entry == nullptr) return fail_usage(fmt::format("there is no user '{}'", name_or_uid));
    return user_of(*entry);
}

bool has_capability(int number) {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
    syscall(SYS_capget, &header, sets.data());
    return (sets[CAP_TO_INDEX(number)].effective & CAP_TO_MASK(number)) != 0;
}

}  // namespace wbt
