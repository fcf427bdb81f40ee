// A disk with one queue for reads, writes and flushes, served to QEMU by the NBD protocol. QEMU's own
// throttle lets reads pass writes, makes flushes free, and serves in bursts that look like a disk that stops.
#pragma once

#include <filesystem>
#include <memory>
#include <thread>

#include "analysis/base/result.h"
#include "analysis/base/units.h"
#include "userspace/vm/guest_clock.h"

namespace wbt::vm {

struct DiskModel {
    std::uint64_t bytes_per_s = 0, requests_per_s = 0;  // 0 is no limit
    Micros seek = 0;  // for a request that does not begin where the last one ended
    Micros flush = 0;
    Micros latency = 0;  // of every read and write

    bool operator==(const DiskModel&) const = default;
};

// When each request completes. They are served in the order of their arrival.
class DiskQueue {
  public:
    explicit DiskQueue(const DiskModel& model) : model_(model) {}

    Micros transfer(Micros now, std::uint64_t offset, std::uint64_t bytes);
    Micros flush(Micros now) { return occupy(now, static_cast<double>(model_.flush)); }

  private:
    Micros occupy(Micros now, double micros);

    DiskModel model_;
    double busy_until_ = 0;
    std::uint64_t head_ = 0;
};

class DiskServer {
  public:
    // With a `clock`, which must outlive it, the disk keeps the guest's time.
    static Result<std::unique_ptr<DiskServer>> start(const DiskModel& model,
                                                     const std::filesystem::path& image, GuestClock* clock);
    ~DiskServer();

    // A connected socket for QEMU to inherit, on which it finds the image as a VMDK.
    int client_fd() const { return sockets_.theirs.get(); }

  private:
    DiskServer() = default;

    UniqueFd image_;
    SocketPair sockets_;
    std::thread thread_;
};

}  // namespace wbt::vm
