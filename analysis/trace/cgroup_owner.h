#pragma once

#include <string>
#include <string_view>

namespace wbt {

// Empty where the path does not tell.
struct CgroupOwner {
    std::string unit;       // "postgresql@15-main.service"
    std::string container;  // the first 12 digits of its id, or an LXC container's name
};

// Reads the way that systemd and the container runtimes name their cgroups.
CgroupOwner owner_of_cgroup(std::string_view path);

}  // namespace wbt
