#include "userspace/sys/processes.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/syscall.h>

#include <filesystem>

#include "analysis/base/text.h"
#include "userspace/sys/files.h"

namespace wbt {
namespace {

std::optional<std::uint32_t> status_number(std::uint32_t pid, std::string_view label) {
    const std::string status = read_kernel_file(fmt::format("/proc/{}/status", pid)).value_or("");
    const std::size_t field = status.find(label);
    if (field == std::string::npos) return std::nullopt;
    return leading_number<std::uint32_t>(std::string_view(status).substr(field + label.size()));
}

}  // namespace

std::vector<std::uint32_t> all_pids() {
    std::vector<std::uint32_t> pids;
    std::error_code error;
    for (std::filesystem::directory_iterator at("/proc", error), end; at != end; at.increment(error)) {
        if (const auto pid = number_in<std::uint32_t>(at->path().filename().string())) pids.push_back(*pid);
    }
    return pids;
}

std::string comm_of(std::uint32_t pid) {
    return read_kernel_file(fmt::format("/proc/{}/comm", pid)).value_or("");
}

pid_t parent_of(std::uint32_t pid) {
    return static_cast<pid_t>(status_number(pid, "\nPPid:\t").value_or(0));
}

std::optional<uid_t> uid_of(std::uint32_t pid) {
    return status_number(pid, "\nUid:\t");
}

std::string title_of(std::uint32_t pid) {
    const std::string arguments = read_kernel_file(fmt::format("/proc/{}/cmdline", pid)).value_or("");
    return arguments.substr(0, arguments.find('\0'));
}

// The 20th field after the name, which may itself hold spaces.
std::uint32_t birth_of(std::uint32_t pid) {
    const std::string stat = read_kernel_file(fmt::format("/proc/{}/stat", pid)).value_or("");
    const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
    return fields.size() < 20 ? 0 : static_cast<std::uint32_t>(leading_number<std::uint64_t>(fields[19]));
}

UniqueFd handle_of(pid_t pid) {
    return UniqueFd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
}

bool has_ended(const UniqueFd& handle) {
    pollfd ended{handle.get(), POLLIN, 0};
    return !handle || poll(&ended, 1, 0) > 0;
}

}  // namespace wbt
