// The host's programs and scratch space that booting a guest takes.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/base/result.h"
#include "analysis/base/text.h"

namespace wbt::vm {

// Looks in PATH and the sbin directories. The error names `package` as the remedy.
Result<std::string> find_program(const std::string& name, const std::string& package);

// Runs a program to its end and gives its standard output. A failure quotes its standard error.
Result<std::string> output_of(const std::vector<std::string>& argv, std::string_view input = {},
                              const std::string& directory = {});

std::string shell_line(const std::vector<std::string>& words);

// A new private directory, removed with its content.
class ScratchDirectory {
  public:
    // In TMPDIR when `parent` is empty.
    static Result<ScratchDirectory> create(const std::filesystem::path& parent = {});

    ScratchDirectory(ScratchDirectory&& other) noexcept : path_(std::exchange(other.path_, {})) {}
    ~ScratchDirectory();

    const std::filesystem::path& path() const { return path_; }

  private:
    explicit ScratchDirectory(std::filesystem::path path) : path_(std::move(path)) {}

    std::filesystem::path path_;
};

// Creates the missing directories of `path`.
Result<void> make_directories(const std::filesystem::path& path);

}  // namespace wbt::vm
