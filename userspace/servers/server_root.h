// The files as a server sees them. In a container its absolute paths and links mean other files than ours.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>

#include "userspace/sys/files.h"

namespace wbt {

// It keeps mounts busy, so it is not for keeping.
class ServerRoot {
  public:
    // Nothing when the process has gone, or its working directory cannot be reached from its root.
    static std::optional<ServerRoot> of(pid_t pid);
    // For a server that is not running.
    static ServerRoot ours(const std::filesystem::path& data_directory);

    // A relative path starts at the data directory, and no link leads out of the root. The file is only
    // located (O_PATH), so it may be of any kind.
    UniqueFd find(const std::filesystem::path& path) const;

    // As read_server_file.
    std::optional<std::string> read(const std::filesystem::path& path) const;

    // A path of ours, without links, to a file that `find` gave. Nothing when no mount of ours shows it.
    std::optional<std::filesystem::path> our_path(const UniqueFd& file) const;

  private:
    std::string inner_path(const std::filesystem::path& link) const;

    std::filesystem::path process_;  // in /proc
    UniqueFd root_;
    std::filesystem::path data_directory_;  // as the server names it
};

// A path that leads to it for as long as it is open.
std::filesystem::path path_to(const UniqueFd& file);

// For a regular file that is only located.
UniqueFd open_to_read(const UniqueFd& located);

// A small regular file's content. The server's owner chooses these paths, and could name a pipe or a device.
std::optional<std::string> read_server_file(const std::filesystem::path& path);

// The same for the first bytes of one of any size, which is only located. Empty when it cannot be read.
std::string read_start(const UniqueFd& located, std::size_t bytes);

bool is_same_file(const std::filesystem::path& one, const std::filesystem::path& other);

}  // namespace wbt
