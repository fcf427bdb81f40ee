#include "userspace/sys/user.h"

#include <fmt/core.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <sstream>

#include "analysis/base/text.h"
#include "userspace/sys/child_process.h"
#include "userspace/sys/clock.h"

namespace wbt {
namespace {

std::optional<unsigned> parse_id(const char* text) {
    return number_in<unsigned>(text == nullptr ? "" : text);
}

// A static program cannot load the modules that know a machine's accounts, such as LDAP's, and getent can.
// Empty when there is no such entry.
Result<std::string> account_entry(const char* database, const std::string& key) {
    constexpr Micros patience = 10 * second;
    auto ended = run_to_end({.argv = {"/usr/bin/getent", "--", database, key}}, {}, trace_now() + patience);
    if (!ended) return fail("cannot look up users: " + ended.error().message, "install getent");
    if (!ended->status) return fail(fmt::format("getent {} did not answer in time", database));
    return std::string(trim(ended->output));
}

}  // namespace

std::optional<User> sudo_caller_ids() {
    const auto uid = parse_id(std::getenv("SUDO_UID"));
    if (geteuid() != 0 || !uid || *uid == 0) return std::nullopt;
    return User{.uid = *uid, .gid = parse_id(std::getenv("SUDO_GID")).value_or(*uid)};
}

std::optional<User> sudo_caller() {
    const auto ids = sudo_caller_ids();
    if (!ids) return std::nullopt;
    // Asked once, since a stalled disk may keep getent from starting later.
    static const Result<User> account = find_user(std::to_string(ids->uid));
    User user = account && account->uid == ids->uid ? *account : *ids;
    user.gid = parse_id(std::getenv("SUDO_GID")).value_or(user.gid);
    return user;
}

Result<User> find_user(const std::string& name_or_uid) {
    WBT_TRY(entry, account_entry("passwd", name_or_uid));
    const auto fields = split(entry, ':');
    const auto uid = fields.size() >= 6 ? number_in<uid_t>(fields[2]) : std::nullopt;
    const auto gid = uid ? number_in<gid_t>(fields[3]) : std::nullopt;
    if (!uid || !gid) return fail_usage(fmt::format("there is no user '{}'", name_or_uid));
    User user{*uid, *gid, {*gid}, std::string(fields[0]), std::string(fields[5])};
    WBT_TRY(groups, account_entry("initgroups", user.name));
    std::istringstream numbers(groups.substr(std::min(user.name.size(), groups.size())));
    for (gid_t group = 0; numbers >> group;) {
        if (group != user.gid) user.groups.push_back(group);
    }
    return user;
}

bool has_capability(int number) {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
    syscall(SYS_capget, &header, sets.data());
    return (sets[CAP_TO_INDEX(number)].effective & CAP_TO_MASK(number)) != 0;
}

}  // namespace wbt
