// What a trace says about the machine that it was recorded on.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "analysis/base/units.h"

namespace wbt {

constexpr std::size_t max_disks = 32;

// A device that serves requests: not a partition, device mapper or md.
struct Disk {
    std::string name;  // "sda"
    std::string model;
    std::string scheduler;
    bool write_cache = false;  // the kernel sends it cache flushes
    bool fua = false;
    bool rotational = false;
    std::string backing_file;   // of a loop device
    std::uint32_t beneath = 0;  // the disks that hold that file, as in Site::disks
};

struct FileSystem {
    std::string path;  // as given to --path, made absolute
    std::string mount_point;
    std::string type;                 // for an overlay, the upper file system's
    std::string options;              // the mount's and the superblock's, comma-separated
    std::string source;               // "/dev/mapper/vg-data"
    std::string overlay_options;      // non-empty when `path` is on an overlay
    std::vector<std::string> layers;  // between the file system and its disks: "dm-0 (crypt)", "sda2"
    std::uint32_t disks = 0;          // as in Site::disks; 0 when it has no block device
};

// Narrows the victims to those that match any entry. Empty means everyone.
struct VictimFilter {
    std::vector<std::uint32_t> pids;
    std::vector<std::string> comms;
    std::vector<std::string> cgroups;  // with their descendants

    bool empty() const { return pids.empty() && comms.empty() && cgroups.empty(); }
};

struct Metadata {
    std::string version;  // of wbtrace
    std::string command;  // "record", "run", "watch", ...
    std::string kernel;
    std::string hostname;
    Micros start = 0;       // second 0 of the run, on the trace's clock
    Micros start_unix = 0;  // the same moment on the wall clock; 0 when unknown
    bool traced = false;    // false when there are no kernel events: --no-trace, or logs alone
    bool calls_hooked = false;
    std::uint32_t recorder_pid = 0;
    Micros slower_than = 10 * millisecond;
    VictimFilter victims;
    std::vector<FileSystem> file_systems;
    std::vector<Disk> disks;
    // Keys have a prefix: "vm.", "disk.NAME.", "load." (the driver's options), "postgres.".
    std::map<std::string, std::string> settings;
    std::vector<std::string> limitations;  // each says what is missing and how that narrows the answer

    // Empty when it was not recorded.
    std::string setting(const std::string& name) const {
        const auto entry = settings.find(name);
        return entry == settings.end() ? "" : entry->second;
    }
};

}  // namespace wbt
