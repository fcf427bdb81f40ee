#pragma once

#include <filesystem>

#include "analysis/base/result.h"
#include "userspace/vm/host_tools.h"
#include "userspace/vm/kernel.h"

namespace wbt::vm {

// All that a kernel needs to boot into the host's files. It serves any number of boots.
struct BootFiles {
    Kernel kernel;
    ScratchDirectory scratch;
    std::filesystem::path initramfs;
    std::filesystem::path module_root;  // for modprobe -d; empty when the kernel has no modules
};

// Writes nothing beside the kernel.
Result<BootFiles> prepare_boot(const Kernel& kernel);

}  // namespace wbt::vm
