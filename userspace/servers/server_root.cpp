#include "userspace/servers/server_root.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <array>
#include <climits>
#include <deque>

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
    const std::string_view rest = below(path, as_prefix(from));
    return rest.empty() ? to : to / rest;
}

// Nothing unless it is a regular file, of at most `largest` bytes.
std::optional<std::string> start_of(const UniqueFd& located, std::size_t bytes, std::uint64_t largest) {
    struct stat status {};
    if (fstat(located.get(), &status) != 0 || !S_ISREG(status.st_mode) ||
        static_cast<std::uint64_t>(status.st_size) > largest) {
        return std::nullopt;
    }
    const UniqueFd file = open_to_read(located);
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

UniqueFd open_to_read(const UniqueFd& located) {
    // Noting the access would wait for the journal of a stalled disk. Only the owner, or CAP_FOWNER, may skip
    // it.
    UniqueFd file(open(path_to(located).c_str(), O_RDONLY | O_CLOEXEC | O_NOATIME));
    return file ? std::move(file) : UniqueFd(open(path_to(located).c_str(), O_RDONLY | O_CLOEXEC));
}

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

// openat2 does this in one call, but systemd denies that to every service with DynamicUser.
UniqueFd ServerRoot::find(const fs::path& path) const {
    constexpr int most_links = 40;
    std::vector<UniqueFd> walked;
    const auto here = [&] { return (walked.empty() ? root_ : walked.back()).get(); };
    std::deque<fs::path> ahead;
    const auto take_up = [&](const fs::path& steps) {
        ahead.insert(ahead.begin(), steps.begin(), steps.end());
    };
    take_up(data_directory_ / path);
    for (int links = 0; !ahead.empty();) {
        const fs::path step = std::move(ahead.front());
        ahead.pop_front();
        std::array<char, PATH_MAX> target{};
        if (step.has_root_directory()) {
            walked.clear();
        } else if (step == "..") {
            if (!walked.empty()) walked.pop_back();
        } else if (step.empty() || step == ".") {
            continue;
        } else if (readlinkat(here(), step.c_str(), target.data(), target.size() - 1) > 0) {
            if (++links > most_links) return UniqueFd();
            take_up(target.data());
        } else {
            const int kind = ahead.empty() ? 0 : O_DIRECTORY;
            walked.emplace_back(openat(here(), step.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC | kind));
            if (!walked.back()) return UniqueFd();
        }
    }
    return UniqueFd(fcntl(here(), F_DUPFD_CLOEXEC, 0));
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
    const std::string in_file_system = rebased(inner, mount->mount_point, mount->root);
    // The widest first, as in mounted_path. It may be covered, as /tmp is for a service.
    std::vector<Mount> ours = read_mounts();
    std::erase_if(ours, [&](const Mount& one) { return one.superblock != mount->superblock; });
    std::ranges::stable_sort(ours, {}, [](const Mount& one) { return one.root.size(); });
    for (const Mount& one : ours) {
        const std::string path = rebased(in_file_system, one.root, one.mount_point);
        if (is_same_file(path, path_to(file))) return path;
    }
    return std::nullopt;
}

}  // namespace wbt
