// The driver's own new directory, and the files in it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "userspace/load/file.h"
#include "userspace/load/options.h"

namespace wbt::load {

enum class FileKind { data, table, wal, other };

struct Leftover {
    std::string path;
    std::uint64_t bytes = 0;
};

// The workspaces under `parent` that no process holds any more.
std::vector<Leftover> leftovers_in(const std::string& parent);

class Workspace {
  public:
    // Makes a directory under `parent`, if that has `bytes` free and some to spare.
    static Result<std::unique_ptr<Workspace>> create(const std::string& parent, std::uint64_t bytes);

    // Removes the driver's files and the directory.
    ~Workspace();

    // Writes the data files, log segments and writers' files that exist before the load starts. Fails on
    // Ctrl-C.
    Result<void> fill(const LoadOptions& options, const std::function<void(double)>& on_progress = {}) const;

    // Back to the state after fill(), so that the next load pays for nothing that this one left.
    Result<void> reset(const LoadOptions& options) const;

    // With O_CREAT the file must be new.
    Result<LoadFile> open(FileKind kind, std::uint64_t number, int flags) const;
    Result<std::vector<LoadFile>> open_data_files(const LoadOptions& options) const;
    void remove(FileKind kind, std::uint64_t number) const;
    Result<void> sync_directory() const;

    const std::string& path() const { return path_; }
    int descriptor() const { return directory_.get(); }

  private:
    Workspace(std::string path, UniqueFd directory)
        : path_(std::move(path)), directory_(std::move(directory)) {}

    void remove_all(FileKind kind) const;
    Result<void> try_dontcache(const Payload& payload) const;
    Result<void> fill_file(FileKind kind, std::uint64_t number, std::uint64_t size, const Payload& payload,
                           const std::function<void(std::uint64_t)>& on_written) const;

    std::string path_;
    UniqueFd directory_;
};

}  // namespace wbt::load
