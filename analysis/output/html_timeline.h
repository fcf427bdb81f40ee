#pragma once

#include <span>
#include <string>

#include "analysis/output/episodes.h"

namespace wbt {

// What the page's script draws, as JSON; assets/data.d.ts gives its shape. `episodes` come worst first.
std::string timeline_data(const Report& report, std::span<const Episode> episodes);

}  // namespace wbt
