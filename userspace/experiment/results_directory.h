#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "analysis/base/result.h"
#include "userspace/sys/files.h"

namespace wbt::experiment {

// Where an experiment keeps its runs. A run's log is moved in last, so a run that has one is whole.
class ResultsDirectory {
  public:
    // All that must stay the same for old and new runs to belong together.
    using Identity = std::map<std::string, std::string>;

    // Starts an experiment in a new or empty directory, or resumes the one with this identity.
    static Result<ResultsDirectory> open(const std::filesystem::path& path, const Identity& identity);

    // Makes the directory, unless it is there, and opens it.
    static Result<UniqueFd> create(const std::filesystem::path& path);

    const std::filesystem::path& path() const { return path_; }
    std::uint32_t seed() const { return seed_; }

    bool has(const std::string& run) const;

    // Moves in the files of `run` from the directory `from`, under the name `kept_as`.
    Result<void> keep(const std::filesystem::path& from, const std::string& run,
                      const std::string& kept_as) const;

    // A name that is not taken yet, and that before-* and after-* do not match.
    std::string name_for_broken(const std::string& run) const;

  private:
    ResultsDirectory(std::filesystem::path path, UniqueFd lock, std::uint32_t seed)
        : path_(std::move(path)), lock_(std::move(lock)), seed_(seed) {}

    std::filesystem::path path_;
    UniqueFd lock_;
    std::uint32_t seed_;
};

}  // namespace wbt::experiment
