// Runs one command in a QEMU guest that has no network and the host's files, read-only, as its root.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <filesystem>
#include "analysis/base/result.h"
#include "analysis/base/units.h"
#include "userspace/vm/boot_files.h"
#include "userspace/vm/disk_server.h"

namespace wbt::vm {

// Where the guest finds GuestJob::out_directory, which is also $OUT.
constexpr std::string_view guest_out_directory = "/run/out";

// With counted instructions, the guest's clock goes by its work and its sleeps, and not by the host's speed.
// Only one of its disks may then have a model.
enum class Accelerator { kvm, emulation, counted_instructions };

// They appear as /dev/vda, /dev/vdb, ... or /dev/nvme0n1, ... and are gone after the run.
struct GuestDisk {
    std::uint64_t bytes = 2 * gib;
    std::uint64_t write_bytes_per_s = 0;  // 0 is no limit
    std::uint64_t writes_per_s = 0;
    std::string file_system;  // "ext4", "xfs" or "btrfs"; empty leaves it blank
    bool nvme = false;        // without a model, a namespace that the kernel reaches by its native multipath
    std::optional<DiskModel> model;  // in place of the two limits
    std::vector<std::string> mkfs_options;
};

struct GuestJob {
    std::vector<std::string> command;  // runs as root, with a writable $TMPDIR
    std::string directory = "/";
    std::string out_directory;  // the only one of the host that it can write to
    std::vector<GuestDisk> disks;
    std::string kernel_options;  // added to its command line
    std::uint64_t memory_bytes = gib;
    unsigned cpus = 2;
    Accelerator accelerator = Accelerator::emulation;
    Micros timeout = 300 * second;  // from power-on
    // Called with the command's output as it comes.
    std::function<void(std::string_view)> on_stdout, on_stderr;
    std::function<void()> on_tick;  // several times a second
};

enum class GuestEnd { finished, panicked, hung, stopped_early, interrupted };

struct GuestResult {
    GuestEnd end = GuestEnd::finished;
    int status = 0;       // the command's, when it finished
    std::string console;  // the kernel's messages, then QEMU's
};

// Fails when the host cannot start the guest. What goes wrong inside is in the result.
Result<GuestResult> run_guest(const BootFiles& boot, const GuestJob& job);

// "the guest's kernel panicked"
std::string_view describe(GuestEnd end);

// Boots the kernel to find out: /dev/kvm can exist, and even open, where no guest runs.
bool boots_with_kvm(const BootFiles& boot);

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

// `servers` has an entry for each disk, which is null for one without a model.
using DiskServers = std::vector<std::unique_ptr<DiskServer>>;
std::vector<std::string> qemu_arguments(const BootFiles& boot, const GuestJob& job, const BootPlaces& places,
                                        const DiskServers& servers);

}  // namespace wbt::vm
