// What a trace says about the machine that it was recorded on.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "analysis/base/privacy.h"
#include "analysis/base/units.h"
#include "analysis/trace/entities.h"

namespace wbt {

constexpr std::size_t max_disks = 32;

using Tunable = std::optional<std::int64_t>;  // empty when it was not recorded

// A device that serves requests: not a partition, device mapper or md.
struct Disk {
    PathText name;  // "sda"
    PublicText model;
    PublicText scheduler;
    bool write_cache = false;  // the kernel sends it cache flushes
    bool fua = false;
    bool rotational = false;
    PathText backing_file;      // of a loop device
    std::uint32_t beneath = 0;  // the disks that hold that file, as in Site::disks
    Tunable nr_requests, max_sectors_kb, wbt_lat_usec, max_ratio, strict_limit;
};

struct FileSystem {
    PathText path;  // as given to --path, made absolute
    PathText mount_point;
    PathText type;                     // for an overlay, the upper file system's
    MountOptionsText options;          // the mount's and the superblock's, comma-separated
    PathText source;                   // "/dev/mapper/vg-data"
    MountOptionsText overlay_options;  // non-empty when `path` is on an overlay
    std::vector<LayerText> layers;     // between the file system and its disks: "dm-0 (crypt)", "sda2"
    std::uint32_t disks = 0;           // as in Site::disks; 0 when it has no block device
};

// Narrows the victims to those that match any entry. Empty means everyone.
struct VictimFilter {
    std::vector<std::uint32_t> pids;
    std::vector<ProgramText> comms;
    std::vector<PathText> cgroups;  // with their descendants

    bool empty() const { return pids.empty() && comms.empty() && cgroups.empty(); }
};

// The kernel's vm.dirty_* settings.
struct DirtySettings {
    Tunable background_bytes, background_ratio, bytes, ratio, expire_centisecs, writeback_centisecs;
};

// What the recorder found out about a server. Its profile knows what that means.
struct Server {
    ValueText version;
    PathText data_directory;
    std::map<PathText, PathText> links;       // where its folders lead, by their name in the data directory
    std::map<PathText, TableText> relations;  // by the files that hold them, named likewise
    Settings settings;                        // those that are not at their default
    bool settings_known = true;               // so that an absent one is at its default
    bool counts_log_waits = false;            // the trace has its LogWait events
    bool follows_log = false;                 // and the Notice events of its log
    bool is_subject = true;                   // it was named, or the load is its own tool; else merely found
    Tunable pid;
    std::vector<PublicText> doubted;  // settings that the trace speaks against; not stored
};

// Something that the recorder knew it would not see.
struct Unseen {
    BlindKind kind = BlindKind::other;
    PathText subject;  // the mount point, device or cgroup; may be empty

    bool operator==(const Unseen&) const = default;
};

// Something that the kernel did not offer, or refused.
struct Lack {
    PublicText words;          // what it is, and what is lost with it
    bool hides_waits = false;  // and not only their causes

    bool operator==(const Lack&) const = default;
};

struct Metadata {
    PublicText version;  // of wbtrace
    PublicText command;  // "record", "run", "watch", ...
    PublicText kernel;
    HostText hostname;
    Micros start = 0;       // second 0 of the run, on the trace's clock
    Micros start_unix = 0;  // the same moment on the wall clock; 0 when unknown
    bool traced = false;    // false when there are no kernel events: --no-trace, or logs alone
    bool calls_hooked = false;
    std::uint32_t recorder_pid = 0;
    Micros slower_than = 10 * millisecond;
    VictimFilter victims;
    std::vector<FileSystem> file_systems;
    std::vector<Disk> disks;
    DirtySettings dirty;
    Detail io_limit = Detail::none;         // what a cgroup's limit on I/O is called there
    std::map<PublicText, Server> servers;   // by their profile's name; a second one is "NAME-2"
    bool checkpoints_known = false;         // so that a time without one is outside any
    Settings remarks;                       // shown among the settings; nothing is concluded from them
    std::vector<SentenceText> limitations;  // each says what is missing and how that narrows the answer
    std::vector<Unseen> unseen;
    std::vector<Lack> lacks;
    bool finds_earlier_waits = false;  // it has the sleeps and requests that began before `start`
    bool times_async_io = false;       // it has Request::waiter
    bool expects_load = false;         // the traced command was asked for progress lines
    bool follows_wakeups = false;      // it has Wakeup events
};

// Traces and JSON hold what follows `disks`, and the disks' tunables, as one list with names like
// "vm.dirty_bytes". The list to show leaves out the relations, which can be millions.
Settings stored_settings(const Metadata& metadata);
Settings shown_settings(const Metadata& metadata);
void take_settings(const Settings& settings, Metadata& metadata);
// Those that can be changed while a trace runs: the kernel's and the disks', schedulers included.
Settings tuning_of(const Metadata& metadata);
void take_tuning(const Settings& tuning, Metadata& metadata);
// Only the servers, each in place of what was known of it.
void take_servers(const Settings& settings, Metadata& metadata);

}  // namespace wbt
