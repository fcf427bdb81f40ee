// Serves one file over FUSE at a set speed; a loop device on top makes it a disk.
// usage: slow-disk IMAGE PANEL. IMAGE is the mount point, and PANEL a file that disk.py shares with us.
#define FUSE_USE_VERSION 35
#include <fcntl.h>
#include <fuse_lowlevel.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <thread>

namespace {

// disk.py lists these fields in the same order.
struct Panel {
    std::atomic<std::uint64_t> size, bytes_per_s, op_us, flush_us, discard_us, cached, parallel, failing;
    std::atomic<std::uint64_t> slowdown, cap_bytes_per_s, cap_requests_per_s, burst_ms, refill_ms;
    std::atomic<std::uint64_t> bytes_written, flushes;
};

// A cloud volume's allowance of bytes or of requests.
class Allowance {
  public:
    // Returns once `amount` is paid for. Callers queue, as they do before a real limiter.
    void spend(double amount, std::uint64_t per_s, const Panel& panel) {
        if (per_s == 0) return;
        const std::scoped_lock queue(mutex_);
        const std::chrono::microseconds tick(std::max<std::uint64_t>(panel.refill_ms * 1000, 100));
        const double per_tick = static_cast<double>(per_s) * std::chrono::duration<double>(tick).count();
        const double most = std::max({static_cast<double>(per_s * panel.burst_ms) / 1000, per_tick, 1.0});
        const auto ticks = (Clock::now() - refilled_) / tick;
        refilled_ += ticks * tick;
        left_ = std::min(left_ + static_cast<double>(ticks) * per_tick, most) - amount;
        for (; left_ < 0; left_ += per_tick) refilled_ += tick;
        std::this_thread::sleep_until(refilled_);
    }

  private:
    using Clock = std::chrono::steady_clock;

    std::mutex mutex_;
    Clock::time_point refilled_;
    double left_ = 0;
};

struct Disk {
    Panel* panel = nullptr;
    char* content = nullptr;
    std::atomic<std::uint64_t> cached_bytes = 0;
    Allowance bytes_allowed, requests_allowed;

    void admit(std::size_t length) {
        bytes_allowed.spend(static_cast<double>(length), panel->cap_bytes_per_s, *panel);
        requests_allowed.spend(1, panel->cap_requests_per_s, *panel);
    }

    void work(std::uint64_t fixed_us, std::uint64_t bytes) const {
        std::this_thread::sleep_for(
            std::chrono::microseconds(panel->slowdown * (fixed_us + bytes * 1'000'000 / panel->bytes_per_s)));
    }

    std::size_t clip(std::size_t length, off_t offset) const {
        return std::min<std::uint64_t>(length, panel->size - std::min<std::uint64_t>(offset, panel->size));
    }
};

Disk& disk_of(fuse_req_t request) {
    return *static_cast<Disk*>(fuse_req_userdata(request));
}

fuse_lowlevel_ops disk_operations() {
    fuse_lowlevel_ops operations{};
    operations.init = [](void*, fuse_conn_info* connection) {
        connection->max_background = connection->congestion_threshold = 256;
    };
    operations.getattr = [](fuse_req_t request, fuse_ino_t, fuse_file_info*) {
        struct stat status {};
        status.st_mode = S_IFREG | 0600;
        status.st_size = static_cast<off_t>(disk_of(request).panel->size);
        fuse_reply_attr(request, &status, 1e6);
    };
    operations.open = [](fuse_req_t request, fuse_ino_t, fuse_file_info* file) {
        file->direct_io = 1;
        fuse_reply_open(request, file);
    };
    operations.read = [](fuse_req_t request, fuse_ino_t, std::size_t length, off_t offset, fuse_file_info*) {
        Disk& disk = disk_of(request);
        disk.admit(length);
        disk.work(disk.panel->op_us, length);
        fuse_reply_buf(request, disk.content + offset, disk.clip(length, offset));
    };
    operations.write = [](fuse_req_t request, fuse_ino_t, const char* bytes, std::size_t length, off_t offset,
                          fuse_file_info*) {
        Disk& disk = disk_of(request);
        if (disk.panel->failing != 0) return static_cast<void>(fuse_reply_err(request, EIO));
        length = disk.clip(length, offset);
        disk.admit(length);
        std::memcpy(disk.content + offset, bytes, length);
        if (disk.panel->cached != 0) {
            disk.cached_bytes += length;
        } else {
            disk.work(disk.panel->op_us, length);
        }
        disk.panel->bytes_written += length;
        fuse_reply_write(request, length);
    };
    operations.fsync = [](fuse_req_t request, fuse_ino_t, int, fuse_file_info*) {
        Disk& disk = disk_of(request);
        disk.work(disk.panel->flush_us, disk.cached_bytes.exchange(0));
        ++disk.panel->flushes;
        fuse_reply_err(request, 0);
    };
    operations.fallocate = [](fuse_req_t request, fuse_ino_t, int, off_t offset, off_t length,
                              fuse_file_info*) {
        const Disk& disk = disk_of(request);
        if (disk.panel->discard_us == 0) return static_cast<void>(fuse_reply_err(request, EOPNOTSUPP));
        const std::size_t clipped = disk.clip(length, offset);
        if (madvise(disk.content + offset, clipped, MADV_DONTNEED) != 0)
            std::memset(disk.content + offset, 0, clipped);
        disk.work(disk.panel->discard_us, 0);
        fuse_reply_err(request, 0);
    };
    return operations;
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    constexpr int read_write = PROT_READ | PROT_WRITE;
    void* panel = mmap(nullptr, sizeof(Panel), read_write, MAP_SHARED, open(argv[2], O_RDWR), 0);
    if (panel == MAP_FAILED) return std::perror(argv[2]), 1;
    Disk disk{static_cast<Panel*>(panel)};
    void* content =
        mmap(nullptr, disk.panel->size, read_write, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (content == MAP_FAILED) return std::perror("mmap"), 1;
    disk.content = static_cast<char*>(content);
    prctl(PR_SET_TIMERSLACK, 1);
    // Or the kernel could make us wait for writeback that waits for us.
    prctl(PR_SET_IO_FLUSHER, 1, 0, 0, 0);

    std::array arguments{argv[0]};
    fuse_args parsed = FUSE_ARGS_INIT(1, arguments.data());
    const fuse_lowlevel_ops operations = disk_operations();
    fuse_session* session = fuse_session_new(&parsed, &operations, sizeof operations, &disk);
    if (session == nullptr || fuse_session_mount(session, argv[1]) != 0) return 1;
    const auto serve = [session] { fuse_session_loop(session); };
    for (std::uint64_t thread = 1; thread < disk.panel->parallel; ++thread) std::thread(serve).detach();
    serve();
    _exit(0);
}
