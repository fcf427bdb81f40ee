#include "userspace/sys/mounts.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/sysmacros.h>

#include <algorithm>

#include "analysis/base/text.h"
#include "userspace/sys/mountinfo.h"

namespace wbt {
namespace {

// The kernel writes a space, tab, newline or backslash as three octal digits.
std::string unescape(std::string_view text) {
    std::string plain;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const bool escaped = text[at] == '\\' && at + 3 < text.size();
        plain += escaped ? static_cast<char>(leading_number<unsigned>(text.substr(at + 1, 3), 8)) : text[at];
        if (escaped) at += 3;
    }
    return plain;
}

dev_t parse_device_number(std::string_view text) {
    return makedev(leading_number<unsigned>(text), leading_number<unsigned>(text.substr(text.find(':') + 1)));
}

}  // namespace

std::vector<Mount> parse_mountinfo(std::string_view text) {
    std::vector<Mount> mounts;
    for (const std::string_view line : split(text, '\n')) {
        const std::vector<std::string_view> words = split(line, ' ');
        const auto dash = std::ranges::find(words, "-");
        if (dash - words.begin() < 6 || words.end() - dash < 4) continue;
        std::string options(words[5]);
        for (const std::string_view option : split(dash[3], ',')) {
            if (option != "rw" && !mount_option(options, option)) options.append(",").append(option);
        }
        mounts.push_back({leading_number<std::uint64_t>(words[0]), parse_device_number(words[2]),
                          unescape(words[3]), unescape(words[4]), std::string(dash[1]), unescape(dash[2]),
                          options});
    }
    return mounts;
}

std::vector<Mount> read_mounts() {
    return parse_mountinfo(read_mountinfo());
}

MountWatch::MountWatch() : table_(open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC)) {}

bool MountWatch::changed() {
    pollfd watched{table_.get(), POLLPRI, 0};
    return poll(&watched, 1, 0) > 0;
}

std::optional<std::string> mount_option(std::string_view options, std::string_view name) {
    for (const std::string_view option : split(options, ',')) {
        if (option == name) return "";
        if (option.starts_with(name) && option[name.size()] == '=')
            return unescape(option.substr(name.size() + 1));
    }
    return std::nullopt;
}

std::optional<std::string> mounted_path(const std::vector<Mount>& mounts, dev_t superblock,
                                        const std::string& inner_path) {
    // The mount that shows most of the file system is the host's, not a container's bind mount.
    const Mount* widest = nullptr;
    for (const Mount& mount : mounts) {
        if (mount.superblock != superblock || !is_within(inner_path, mount.root)) continue;
        if (widest == nullptr || mount.root.size() < widest->root.size()) widest = &mount;
    }
    if (widest == nullptr) return std::nullopt;
    const std::string path = std::string(as_prefix(widest->mount_point))
                                 .append(as_prefix(inner_path).substr(as_prefix(widest->root).size()));
    return path.empty() ? "/" : path;
}

}  // namespace wbt
