#include "analysis/trace/cgroup_owner.h"

#include "analysis/base/text.h"

namespace wbt {

CgroupOwner owner_of_cgroup(std::string_view path) {
    constexpr std::size_t id_length = 64;
    constexpr std::string_view lxc_prefix = "lxc.payload.";
    CgroupOwner owner;
    for (std::string_view name : split(path, '/')) {
        if (name.ends_with(".service") || name.ends_with(".scope")) owner.unit = name;
        if (name.starts_with(lxc_prefix)) owner.container = name.substr(lxc_prefix.size());
        // "ID" under the cgroupfs driver; "docker-ID.scope", "cri-containerd-ID.scope" and so on under
        // systemd.
        if (name.ends_with(".scope")) name = name.substr(0, name.rfind('.'));
        const std::string_view id = name.substr(name.rfind('-') + 1);
        if (id.size() == id_length && id.find_first_not_of("0123456789abcdef") == std::string_view::npos) {
            owner.container = id.substr(0, 12);
        }
    }
    return owner;
}

}  // namespace wbt
