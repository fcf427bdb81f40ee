#include "userspace/sys/mountinfo.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/stat.h>

#include <array>
#include <climits>
#include <future>

#include "analysis/base/text.h"
#include "userspace/sys/mounts.h"

namespace wbt {
namespace {

std::string as_mountinfo_word(std::string_view path) {
    std::string word;
    for (const char letter : path)
        word += letter == ' ' || letter == '\t' || letter == '\n' || letter == '\\'
                    ? fmt::format("\\{:03o}", +letter)
                    : std::string(1, letter);
    return word;
}

// To enter its own mount namespace takes a thread to the real root, so this needs a thread that then ends.
std::string line_seen_from_outside(std::uint64_t id) {
    const UniqueFd root(open("/", O_PATH | O_CLOEXEC)), self(open("/proc/thread-self", O_PATH | O_CLOEXEC));
    const UniqueFd space(openat(self.get(), "ns/mnt", O_RDONLY | O_CLOEXEC));
    if (unshare(CLONE_FS) != 0 || setns(space.get(), CLONE_NEWNS) != 0) return {};
    std::array<char, PATH_MAX + 1> place{};
    if (readlinkat(self.get(), fmt::format("fd/{}", root.get()).c_str(), place.data(), PATH_MAX) < 0)
        return {};
    const std::string table = read_from(UniqueFd(openat(self.get(), "mountinfo", O_RDONLY | O_CLOEXEC)), 0);
    for (const std::string_view line : split(table, '\n')) {
        for (const Mount& mount : parse_mountinfo(line)) {
            if (mount.id != id || !is_within(place.data(), mount.mount_point)) continue;
            const std::string inner = as_mountinfo_word(fmt::format(
                "{}/{}", as_prefix(mount.root), below(place.data(), as_prefix(mount.mount_point))));
            std::vector<std::string_view> words = split(line, ' ');
            words[3] = inner;
            words[4] = "/";
            return fmt::format("{}\n", fmt::join(words, " "));
        }
    }
    return {};
}

std::string line_of_unlisted_root() {
    struct statx root {};
    if (statx(AT_FDCWD, "/", AT_STATX_DONT_SYNC, STATX_MNT_ID, &root) != 0 ||
        (root.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0)
        return {};
    return std::async(std::launch::async, line_seen_from_outside, root.stx_mnt_id).get();
}

}  // namespace

std::string read_mountinfo() {
    static const std::string root = line_of_unlisted_root();
    return root + read_kernel_file("/proc/self/mountinfo").value_or("");
}

}  // namespace wbt
