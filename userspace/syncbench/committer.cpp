#include "userspace/syncbench/committer.h"

#include <fcntl.h>
#include <liburing.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <array>

#include "userspace/sys/clock.h"
#include "userspace/sys/signals.h"

namespace wbt::syncbench {
namespace {

bool uses_ring(Method method) {
    return method == Method::io_uring_fdatasync || method == Method::io_uring_fsync;
}

bool reopens(Method method) {
    return method == Method::write_fsync_close || method == Method::write_close_fsync;
}

Result<void> checked(long status, const char* call) {
    if (status < 0) return fail_errno(errno, call);
    return {};
}

// A file system may accept O_DIRECT and then use the page cache anyway, as ext4 does with data=journal.
bool ignores_direct([[maybe_unused]] int fd) {
#ifdef STATX_DIOALIGN
    struct statx status {};
    return statx(fd, "", AT_EMPTY_PATH, STATX_DIOALIGN, &status) == 0 &&
           (status.stx_mask & STATX_DIOALIGN) != 0 && status.stx_dio_offset_align == 0;
#else
    return false;
#endif
}

}  // namespace

std::uint64_t region_bytes(const Test& test) {
    constexpr std::uint64_t largest_page = 64 * kib;
    return (test.op_bytes() + largest_page - 1) / largest_page * largest_page;
}

bool is_refusal(const Error& error) {
    const int code = error.system_errno;
    return code == EINVAL || code == EOPNOTSUPP || code == ENOSYS || code == EPERM;
}

void Committer::CloseRing::operator()(io_uring* ring) const {
    io_uring_queue_exit(ring);
    delete ring;
}

Committer::Committer(const Test& test, const Target& target, std::uint32_t index)
    : test_(&test), target_(&target), random_(static_cast<unsigned>(read_clock_ns()) + index) {
    if (test.file_state == FileState::prefilled) {
        // Like pg_test_fsync, and like a log whose last page is not full, it rewrites one place.
        offset_ = index * region_bytes(test);
        stride_ = 0;
        limit_ = UINT64_MAX;
    } else {
        offset_ = index * test.op_bytes();
        stride_ = test.committers * test.op_bytes();
        limit_ = target.file_bytes;
    }
}

Result<Committer> Committer::open(const Test& test, const Target& target, std::uint32_t index) {
    Committer committer(test, target, index);
    for (const std::string& name : target.names) {
        WBT_TRY(file, committer.open_file(name));
        if (test.direct && ignores_direct(file.get())) {
            return fail_errno(EOPNOTSUPP, "O_DIRECT would fall back to the page cache");
        }
        committer.files_.push_back(std::move(file));
    }
    if (reopens(test.method)) committer.files_.clear();
    if (uses_ring(test.method)) {
        auto ring = std::make_unique<io_uring>();
        const int status = io_uring_queue_init(test.writes_per_op + 1, ring.get(), 0);
        // A seccomp filter, a security module or a limit on locked memory: each is a refusal.
        if (status < 0) {
            return Failure(Error{.message = fail_errno(-status, "io_uring_setup").value().message,
                                 .system_errno = ENOSYS});
        }
        committer.ring_.reset(ring.release());
    }
    return committer;
}

Result<UniqueFd> Committer::open_file(const std::string& name) const {
    const int flags = O_RDWR | O_NOFOLLOW | O_CLOEXEC | (test_->direct ? O_DIRECT : 0) |
                      (test_->method == Method::open_datasync ? O_DSYNC : 0) |
                      (test_->method == Method::open_sync ? O_SYNC : 0);
    UniqueFd file(openat(target_->directory, name.c_str(), flags));
    WBT_CHECK(checked(file.get(), test_->direct ? "open with O_DIRECT" : "open"));
    return file;
}

// Flat, because a system call can clear the CPU's return predictor, and each frame above it then costs
// 1% of an unsynced write.
[[gnu::flatten]] Result<Timing> Committer::operate_for(Micros duration) {
    Timing timing;
    std::array<std::int64_t, 1024> latencies{};
    std::int64_t timed = 0;
    for (bool more = true; more;) {
        const std::int64_t start = read_clock_ns();
        const std::int64_t deadline = start + duration * 1000 - timed;
        std::int64_t now = start;
        std::size_t done = 0;
        while (more && done < latencies.size()) {
            WBT_CHECK(operate());
            const std::int64_t before = std::exchange(now, read_clock_ns());
            latencies[done++] = now - before;
            more = now < deadline && has_room() && stop_signal() == 0;
        }
        timed += now - start;
        // Our own bookkeeping is no part of any operation.
        for (std::size_t index = 0; index < done; ++index) timing.latency.add(latencies[index]);
    }
    timing.seconds = static_cast<double>(timed) / 1e9;
    return timing;
}

Result<void> Committer::operate() {
    if (ring_) return operate_through_ring();
    if (reopens(test_->method)) return operate_and_reopen();
    WBT_CHECK(test_->random_files != 0 ? write_at_random() : write_blocks(files_[0].get()));
    for (const UniqueFd& file : files_) WBT_CHECK(sync(file.get()));
    return {};
}

Result<void> Committer::write_block(int fd, std::uint64_t offset) const {
    const iovec block{const_cast<void*>(target_->data), test_->write_bytes};
    const auto at = static_cast<off_t>(offset);
    // In a program with threads, the C library's pwrite pays for being a point of cancellation.
    const ssize_t written = test_->method == Method::rwf_dsync
                                ? pwritev2(fd, &block, 1, at, RWF_DSYNC)
                                : syscall(SYS_pwrite64, fd, block.iov_base, block.iov_len, at);
    if (written == static_cast<ssize_t>(block.iov_len)) return {};
    return fail_errno(written < 0 ? errno : ENOSPC, test_->direct ? "write with O_DIRECT" : "write");
}

Result<void> Committer::write_blocks(int fd) {
    for (std::uint64_t block = 0; block < test_->writes_per_op; ++block) {
        WBT_CHECK(write_block(fd, offset_ + block * test_->write_bytes));
    }
    offset_ += stride_;
    return {};
}

Result<void> Committer::write_at_random() {
    const std::uint64_t blocks_in_file = target_->file_bytes / test_->write_bytes;
    for (std::uint32_t block = 0; block < test_->writes_per_op; ++block) {
        const int fd = files_[random_() % files_.size()].get();
        WBT_CHECK(write_block(fd, random_() % blocks_in_file * test_->write_bytes));
    }
    return {};
}

Result<void> Committer::sync(int fd) const {
    constexpr unsigned write_and_wait =
        SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
    switch (test_->method) {
        case Method::fdatasync:
            return checked(fdatasync(fd), "fdatasync");
        case Method::fsync:
        case Method::write_fsync_close:
        case Method::write_close_fsync:
            return checked(fsync(fd), "fsync");
        case Method::sync_file_range:
            return checked(sync_file_range(fd, static_cast<off_t>(offset_ - stride_),
                                           static_cast<off_t>(test_->op_bytes()), write_and_wait),
                           "sync_file_range");
        default:
            return {};
    }
}

// Both orders open the file twice, so that they differ only in which descriptor syncs.
Result<void> Committer::operate_and_reopen() {
    const bool sync_first = test_->method == Method::write_fsync_close;
    {
        WBT_TRY(writer, open_file(target_->names[0]));
        WBT_CHECK(write_blocks(writer.get()));
        if (sync_first) WBT_CHECK(sync(writer.get()));
    }
    WBT_TRY(other, open_file(target_->names[0]));
    if (sync_first) return {};
    return sync(other.get());
}

Result<void> Committer::operate_through_ring() {
    const int fd = files_[0].get();
    const auto write_bytes = static_cast<unsigned>(test_->write_bytes);
    for (std::uint64_t block = 0; block < test_->writes_per_op; ++block) {
        io_uring_sqe* write = io_uring_get_sqe(ring_.get());
        io_uring_prep_write(write, fd, target_->data, write_bytes, offset_ + block * write_bytes);
        io_uring_sqe_set_flags(write, IOSQE_IO_LINK);
    }
    offset_ += stride_;
    io_uring_prep_fsync(io_uring_get_sqe(ring_.get()), fd,
                        test_->method == Method::io_uring_fdatasync ? IORING_FSYNC_DATASYNC : 0);

    const unsigned entries = test_->writes_per_op + 1;
    while (io_uring_cq_ready(ring_.get()) < entries) {
        const int status = io_uring_submit_and_wait(ring_.get(), entries);
        if (status < 0 && status != -EINTR) return fail_errno(-status, "io_uring_enter");
    }
    // A short write cancels the linked fsync, so every failure shows as a negative result.
    int failure = 0;
    for (io_uring_cqe* done = nullptr; io_uring_peek_cqe(ring_.get(), &done) == 0;) {
        if (failure == 0 && done->res < 0) failure = -done->res;
        io_uring_cqe_seen(ring_.get(), done);
    }
    if (failure != 0) return fail_errno(failure, "io_uring write and fsync");
    return {};
}

Result<void> Committer::settle() {
    if (promises_durability(test_->method)) return {};
    return checked(fsync(files_[0].get()), "fsync");
}

}  // namespace wbt::syncbench
