#pragma once

#include <cstddef>
#include <string>

#include "userspace/syncbench/results.h"

namespace wbt::syncbench {

// `width` is for the sentences. The tables take 100 columns.
std::string render_text(const Results& results, std::size_t width);

std::string render_json(const Results& results);

// The first path's rows, as scripts that read pg_test_fsync's output expect them.
std::string render_pg_test_fsync(const Results& results);

}  // namespace wbt::syncbench
