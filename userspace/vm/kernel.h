#pragma once

#include <filesystem>
#include <string>

#include "analysis/base/result.h"

namespace wbt::vm {

struct Kernel {
    std::filesystem::path image;    // an x86 bzImage
    std::string release;            // as uname -r gives it
    std::filesystem::path modules;  // its lib/modules/RELEASE; empty when it comes with none
};

// `path` is a bzImage, an unpacked Debian kernel package, or a tree in which a bzImage was built.
Result<Kernel> find_kernel(const std::string& path);

}  // namespace wbt::vm
