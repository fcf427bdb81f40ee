// What a run of ab notes beside its trace.
#pragma once

#include <map>
#include <optional>
#include <string>

namespace wbt::workload {

// The mean number of separate stretches on the disk, over the files below `directory` that have any.
std::optional<double> extents_per_file(const std::string& directory);

// Whether the running kernel has each of the optional parts that writeback patches change, by the option's
// name.
std::map<std::string, bool> kernel_parts();

}  // namespace wbt::workload
