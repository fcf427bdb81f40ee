#pragma once

#include <filesystem>

#include <string>
#include "analysis/base/result.h"
#include "userspace/vm/host_tools.h"

namespace wbt::vm {

struct Kernel {
    std::filesystem::path image;    // an x86 bzImage
    std::string release;            // as uname -r gives it
    std::filesystem::path modules;  // its lib/modules/RELEASE; empty when it comes with none
};

// `path` is a bzImage, an unpacked Debian kernel package, or a tree in which a bzImage was built.
Result<Kernel> find_kernel(const std::string& path);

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
