// What the host sets up for one boot: disk images, the job's script and QEMU's arguments.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "userspace/vm/guest.h"

namespace wbt::vm {

// The files of one boot. The guest can write to `job` only.
struct BootPlaces {
    std::filesystem::path root;

    std::filesystem::path job() const { return root / "job"; }
    std::filesystem::path console() const { return root / "console"; }
    std::filesystem::path qemu_log() const { return root / "qemu"; }
    std::filesystem::path disk(std::size_t index) const { return root / ("disk" + std::to_string(index)); }
};

Result<void> create_disk(const GuestDisk& disk, const std::filesystem::path& image);

// It leaves the files "stdout", "stderr" and, last, "status" in BootPlaces::job.
std::string job_script(const BootFiles& boot, const GuestJob& job);

std::vector<std::string> qemu_arguments(const BootFiles& boot, const GuestJob& job, const BootPlaces& places);

}  // namespace wbt::vm
