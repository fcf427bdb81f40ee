#include "userspace/sys/pid_namespace.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

namespace wbt {

std::uint32_t pid_namespace() {
    constexpr ino_t initial = 0xeffffffc;
    struct stat status {};
    // Ours differs only when it was entered without mounting /proc anew, but the other needs privileges.
    if (stat("/proc/1/ns/pid", &status) != 0 && stat("/proc/self/ns/pid", &status) != 0) return 0;
    return status.st_ino == initial ? 0 : static_cast<std::uint32_t>(status.st_ino);
}

bool pid_exists(std::uint32_t pid) {
    return access(fmt::format("/proc/{}", pid).c_str(), F_OK) == 0;
}

}  // namespace wbt
