#include "userspace/servers/server_root.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "analysis/base/text.h"
#include "analysis/base/units.h"
#include "userspace/sys/mount_tree.h"

namespace wbt {
namespace {

namespace fs = std::filesystem;

UniqueFd locate(const fs::path& path) {
    return UniqueFd(open(path.c_str(), O_PATH | O_CLOEXEC));
}

// What `path` is called when `from` is called `to`. Empty when it lies elsewhere.
std::string rebased(std::string_view path, std::string_view from, const fs::path& to) {
    if (!is_within(path, from)) return {};
    const std::string_view rest = below(path, from == "/" ? "" : from);
    return rest.empty() ? to : to / rest;
}

// Nothing unless it is a regular file, of at most `largest` bytes.
std::optional<std::string> start_of(const UniqueFd& located, std::size_t bytes, std::uint64_t largest) {
    struct stat status {};
    if (fstat(located.get(), &status) != 0 || !S_ISREG(status.st_mode) ||
        static_cast<std::uint64_t>(status.st_size) > largest) {
        return std::nullopt;
    }
    // Noting the access would wait for the journal of a stalled disk. Only root and the owner may skip it.
    const int no_atime = geteuid() == 0 || geteuid() == status.st_uid ? O_NOATIME : 0;
    const UniqueFd file(open(path_to(located).c_str(), O_RDONLY | O_CLOEXEC | no_atime));
    std::string content(std::min<std::size_t>(status.st_size, bytes), '\0');
    const ssize_t got = read(file.get(), content.data(), content.size());
    if (got < 0) return std::nullopt;
    content.resize(got);
    return content;
}

std::optional<std::string> content_of(const UniqueFd& located) {
    const auto content = start_of(located, mib, mib);
    return content ? std::optional(std::string(trim(*content))) : std::nullopt;
}

}  // namespace

std::string read_start(const UniqueFd& located, std::size_t bytes) {
    return start_of(located, bytes, UINT64_MAX).value_or("");
}

fs::path path_to(const UniqueFd& file) {
    return fmt::format("/proc/self/fd/{}", file.get());
}

std::optional<std::string> read_server_file(const fs::path& path) {
    return content_of(locate(path));
}

// Unlike fs::equivalent, it takes files of any kind.
bool is_same_file(const fs::path& one, const fs::path& other) {
    struct stat left {};
    struct stat right {};
    return stat(one.c_str(), &left) == 0 && stat(other.c_str(), &right) == 0 && left.st_dev == right.st_dev &&
           left.st_ino == right.st_ino;
}

std::optional<ServerRoot> ServerRoot::of(pid_t pid) {
    ServerRoot root;
    root.process_ = fmt::format("/proc/{}", pid);
    root.root_ = locate(root.process_ / "root");
    root.data_directory_ = root.inner_path(root.process_ / "cwd");
    if (!is_same_file(path_to(root.find(".")), root.process_ / "cwd")) return std::nullopt;
    return root;
}

ServerRoot ServerRoot::ours(const fs::path& data_directory) {
    ServerRoot root;
    root.process_ = "/proc/self";
    root.root_ = locate("/");
    root.data_directory_ = data_directory;
    return root;
}

UniqueFd ServerRoot::find(const fs::path& path) const {
    const open_how how{O_PATH | O_CLOEXEC, 0, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    const fs::path whole = data_directory_ / path;
    // The kernel gives up at a ".." when anything on the machine is renamed meanwhile.
    for (int tries = 0; tries < 100; ++tries) {
        const auto fd = static_cast<int>(syscall(SYS_openat2, root_.get(), whole.c_str(), &how, sizeof how));
        if (fd >= 0 || errno != EAGAIN) return UniqueFd(fd);
    }
    return UniqueFd();
}

std::optional<std::string> ServerRoot::read(const fs::path& path) const {
    return content_of(find(path));
}

// The links in /proc start at the top of the file's mount namespace, which after a chroot is above the root.
std::string ServerRoot::inner_path(const fs::path& link) const {
    std::error_code error;
    const std::string root = fs::read_symlink(path_to(root_), error);
    return rebased(fs::read_symlink(link, error).string(), root, "/");
}

std::optional<fs::path> ServerRoot::our_path(const UniqueFd& file) const {
    const std::string inner = inner_path(path_to(file));
    const MountTree mounts(read_kernel_file(process_ / "mountinfo").value_or(""));
    const Mount* const mount = mounts.holding(inner);
    if (mount == nullptr) return std::nullopt;
    const auto path =
        mounted_path(read_mounts(), mount->superblock, rebased(inner, mount->mount_point, mount->root));
    if (!path || !is_same_file(*path, path_to(file))) return std::nullopt;
    return *path;
}

}  // namespace wbt
