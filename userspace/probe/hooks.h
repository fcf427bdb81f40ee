// The hooks that a kernel may lack, and what the answer loses without each.
#pragma once

#include <string_view>
#include <vector>

namespace wbt {

struct OptionalHook {
    std::string_view program;
    std::vector<std::string_view> tracepoints;  // the names it has had; the first that attaches is used
    std::string_view file_system;               // it matters only on this type; empty for all
    std::string_view without_it;                // empty when other hooks cover for it
};

const std::vector<OptionalHook>& optional_hooks();

}  // namespace wbt
