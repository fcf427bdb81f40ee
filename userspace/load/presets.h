#pragma once

#include <string_view>
#include <vector>

#include "userspace/load/options.h"

namespace wbt::load {

struct Preset {
    std::string_view name;
    LoadOptions options;
};

// The first is "default".
std::vector<Preset> load_presets();

}  // namespace wbt::load
