#include "userspace/load/file.h"

#include <fcntl.h>
#include <sys/uio.h>

#include <algorithm>

#include "userspace/load/workload.h"

namespace wbt::load {
namespace {

std::string remedy_for(int code) {
    switch (code) {
        case ENOSPC:
        case EDQUOT:
            return "free some space, or use a smaller --data-size and --max-wal-size";
        case EIO:
        case EROFS:
            return "look for disk errors in dmesg; the driver stopped, because data may be lost after a "
                   "failed write or sync even if a second try succeeds";
        case EFBIG:
            return "raise the file size limit (ulimit -f), or use a smaller --file-size";
        case EINVAL:
            return "--direct-io off, if the file system has no direct I/O";
        case EOPNOTSUPP:
            return "--wal-segments recycled, which needs no fallocate";
        default:
            return {};
    }
}

}  // namespace

Failure fail_io(int code, const std::string& action, const std::string& path) {
    return fail_errno(code, "cannot " + action + " " + path, remedy_for(code));
}

Payload::Payload(std::uint64_t bytes) : blocks_((bytes + sizeof(Block) - 1) / sizeof(Block)) {
    Random random(0, 0);
    for (Block& block : blocks_) std::ranges::generate(block.words, std::ref(random));
}

const void* Payload::at(std::uint64_t offset) const {
    return reinterpret_cast<const char*>(blocks_.data()) + offset;
}

Result<void> LoadFile::write(const Payload& payload, std::uint64_t offset, std::uint64_t length,
                             int flags) const {
    while (length > 0) {
        const std::uint64_t piece = std::min(length, payload.size());
        // Neighbouring pages should differ, or a file system that compresses would write next to nothing.
        const std::uint64_t source =
            offset % payload.size() + piece <= payload.size() ? offset % payload.size() : 0;
        const iovec bytes{const_cast<void*>(payload.at(source)), piece};
        const auto position = static_cast<off_t>(offset);
        const ssize_t written = flags == 0 ? pwrite(fd_.get(), bytes.iov_base, piece, position)
                                           : pwritev2(fd_.get(), &bytes, 1, position, flags);
        if (written < 0 && errno == EOPNOTSUPP && flags == rwf_dontcache) {
            return fail(
                "this kernel or file system has no RWF_DONTCACHE, which came to the first with Linux 6.14",
                "--pacing postgres, which also starts writeback as it writes");
        }
        if (written < 0 && errno == EINTR) continue;
        if (written <= 0) return fail_io(written == 0 ? ENOSPC : errno, "write", path_);
        offset += written;
        length -= written;
    }
    return {};
}

Result<void> LoadFile::read(Payload& into, std::uint64_t offset, std::uint64_t length) const {
    if (TEMP_FAILURE_RETRY(pread(fd_.get(), into.data(), length, static_cast<off_t>(offset))) >= 0) return {};
    const int code = errno;
    return fail_io(code, "read", path_);
}

Result<void> LoadFile::sync(SyncCall call) const {
    if ((call == SyncCall::fsync ? fsync(fd_.get()) : fdatasync(fd_.get())) == 0) return {};
    const int code = errno;
    return fail_io(code, call == SyncCall::fsync ? "fsync" : "fdatasync", path_);
}

Result<void> LoadFile::sync_range(std::uint64_t offset, std::uint64_t length, unsigned flags) const {
    if (sync_file_range(fd_.get(), static_cast<off_t>(offset), static_cast<off_t>(length), flags) == 0)
        return {};
    const int code = errno;
    return fail_io(code, "sync_file_range", path_);
}

Result<void> LoadFile::allocate(std::uint64_t length, int mode) const {
    if (fallocate(fd_.get(), mode, 0, static_cast<off_t>(length)) == 0) return {};
    const int code = errno;
    return fail_io(code, "fallocate", path_);
}

void LoadFile::drop_cached_pages() const {
    posix_fadvise(fd_.get(), 0, 0, POSIX_FADV_DONTNEED);
}

}  // namespace wbt::load
