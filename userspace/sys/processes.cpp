#include "userspace/sys/processes.h"

#include <fmt/core.h>

#include <filesystem>

#include "analysis/base/text.h"
#include "userspace/sys/files.h"

namespace wbt {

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
    const std::string status = read_kernel_file(fmt::format("/proc/{}/status", pid)).value_or("");
    constexpr std::string_view label = "\nPPid:\t";
    const std::size_t field = status.find(label);
    return field == std::string::npos
               ? 0
               : leading_number<pid_t>(std::string_view(status).substr(field + label.size()));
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

}  // namespace wbt
