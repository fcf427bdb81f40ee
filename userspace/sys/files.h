#pragma once

#include <unistd.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "analysis/base/result.h"

namespace wbt {

class UniqueFd {
  public:
    explicit UniqueFd(int fd = -1) : fd_(fd) {}
    UniqueFd(UniqueFd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    UniqueFd& operator=(UniqueFd&& other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~UniqueFd() {
        if (fd_ >= 0) close(fd_);
    }

    int get() const { return fd_; }
    explicit operator bool() const { return fd_ >= 0; }

  private:
    int fd_;
};

// The content of a file in /proc or /sys, less the white space around it.
std::optional<std::string> read_kernel_file(const std::string& path);

// All that follows `offset`.
std::string read_from(const UniqueFd& file, off_t offset);

// Creates a file that must not exist yet, private to the user who called sudo. As root it follows no symlink.
Result<UniqueFd> create_output_file(const std::string& path);

// `name` is for the error message.
Result<void> write_all(int fd, std::string_view bytes, const std::string& name);

// create_output_file, then write_all. A failure leaves no file.
Result<void> write_new_file(const std::string& path, std::string_view bytes);

}  // namespace wbt
