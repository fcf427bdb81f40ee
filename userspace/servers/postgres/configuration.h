// A server's settings, from its files alone.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "analysis/trace/metadata.h"

namespace wbt::postgres {

// A small regular file's content. The cluster's owner chooses these paths, and could name a pipe or a device.
std::optional<std::string> read_cluster_file(const std::filesystem::path& path);

// The settings that bear on writeback, as the server would take them from postgresql.conf, its includes,
// postgresql.auto.conf and its command line. The others can hold passwords, and traces get passed around.
// Nothing when there is no postgresql.conf.
std::optional<Settings> read_configuration(const std::filesystem::path& data_directory);

}  // namespace wbt::postgres
