// The driver's file operations. None retries after a failure, and each error names the file.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/base/result.h"
#include "userspace/load/options.h"
#include "userspace/sys/files.h"

namespace wbt::load {

// RWF_DONTCACHE, which came with Linux 6.14 and is not in older headers.
constexpr int rwf_dontcache = 0x80;

// What the driver writes: bytes that do not compress, aligned for direct I/O.
class Payload {
  public:
    explicit Payload(std::uint64_t bytes);

    const void* at(std::uint64_t offset) const;
    void* data() { return blocks_.data(); }
    std::uint64_t size() const { return blocks_.size() * sizeof(Block); }

  private:
    struct alignas(4096) Block {
        std::array<std::uint64_t, 512> words;
    };
    std::vector<Block> blocks_;
};

class LoadFile {
  public:
    LoadFile() = default;
    LoadFile(UniqueFd fd, std::string path) : fd_(std::move(fd)), path_(std::move(path)) {}

    // One system call, unless it is longer than the payload.
    Result<void> write(const Payload& payload, std::uint64_t offset, std::uint64_t length,
                       int flags = 0) const;
    Result<void> read(Payload& into, std::uint64_t offset, std::uint64_t length) const;
    Result<void> sync(SyncCall call) const;
    Result<void> sync_range(std::uint64_t offset, std::uint64_t length, unsigned flags) const;
    Result<void> allocate(std::uint64_t length, int mode) const;
    void drop_cached_pages() const;

  private:
    UniqueFd fd_;
    std::string path_;
};

// `action` is a verb: "write", "fsync".
Failure fail_io(int code, const std::string& action, const std::string& path);

}  // namespace wbt::load
