#include "userspace/sys/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include <fstream>
#include <sstream>

#include "analysis/base/text.h"
#include "userspace/sys/user.h"

namespace wbt {

std::optional<std::string> read_kernel_file(const std::string& path) {
    const std::ifstream file(path);
    if (!file) return std::nullopt;
    std::ostringstream content;
    content << file.rdbuf();
    return std::string(trim(content.view()));
}

std::string read_from(const UniqueFd& file, off_t offset) {
    std::string content, block(1 << 16, '\0');
    for (ssize_t got = 0; (got = pread(file.get(), block.data(), block.size(), offset)) > 0; offset += got)
        content.append(block, 0, got);
    return content;
}

Result<UniqueFd> create_output_file(const std::string& path) {
    constexpr int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    const open_how how{flags, 0600, RESOLVE_NO_SYMLINKS};
    // systemd denies openat2 to every service with DynamicUser.
    UniqueFd file(geteuid() == 0
                      ? static_cast<int>(syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof how))
                      : open(path.c_str(), flags, how.mode));
    if (!file) {
        const int code = errno;
        if (code == ELOOP) {
            return fail(
                fmt::format("{} leads through a symbolic link, which wbtrace does not follow as root", path),
                "give the directory's real path, as realpath prints it");
        }
        if (code == EEXIST) {
            return fail(fmt::format("{} already exists, and wbtrace overwrites nothing", path),
                        "name another file, or remove this one");
        }
        return fail_errno(code, "cannot create " + path, "name a file in a directory that you can write to");
    }
    // Some file systems have no owners, and the file is then no less private.
    if (const auto caller = sudo_caller_ids()) std::ignore = fchown(file.get(), caller->uid, caller->gid);
    return file;
}

Result<void> write_all(int fd, std::string_view bytes, const std::string& name) {
    while (!bytes.empty()) {
        const ssize_t written = write(fd, bytes.data(), bytes.size());
        const int code = errno;
        if (written < 0 && code == EINTR) continue;
        if (written < 0) {
            return fail_errno(code, "cannot write " + name,
                              code == ENOSPC ? "free some space, or write to another disk" : "");
        }
        bytes.remove_prefix(written);
    }
    return {};
}

Result<void> write_new_file(const std::string& path, std::string_view bytes) {
    WBT_TRY(file, create_output_file(path));
    Result<void> written = write_all(file.get(), bytes, path);
    if (!written) unlink(path.c_str());
    return written;
}

}  // namespace wbt
