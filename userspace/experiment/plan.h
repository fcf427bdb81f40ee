// What an experiment runs, and in which order.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/base/units.h"
#include "analysis/trace/metadata.h"
#include "userspace/vm/disk_server.h"

namespace wbt::experiment {

constexpr std::array<const char*, 2> side_names{"before", "after"};

struct SidePlan {
    std::string options;  // of the driver or the workload, separated by spaces
    std::string command;  // for /bin/sh, in place of the driver
    std::string kernel;   // empty for a real machine
    std::string kernel_args;
    std::string boot;  // for /bin/sh here: it restarts the other machine with this side's kernel
    std::vector<std::string> sysctls;  // NAME=VALUE, set after those of both sides
};

// A kind of disk that guests can have.
struct DiskKind {
    const char* name;
    vm::DiskModel model;  // its speed aside
    unsigned queue_depth;
    bool is_rotational, has_scheduler;
};

inline constexpr std::array disk_kinds{
    DiskKind{"plain", {}, 256, true, false},
    DiskKind{"hdd", {.seek = 6 * millisecond, .flush = 12 * millisecond}, 32, true, true},
    DiskKind{"ssd", {.flush = 3 * millisecond, .latency = 200}, 32, false, true},
    DiskKind{"nvme", {.flush = millisecond, .latency = 50}, 128, false, false}};

struct GuestPlan {
    std::string file_system = "ext4";
    std::string mount_options, mkfs_options, kernel_args;
    std::string disk = "plain";  // one of disk_kinds
    std::uint64_t disk_bytes = 8 * gib;
    std::uint64_t disk_bytes_per_s = 20 * mib;
    std::uint64_t disk_iops = 0;  // 0 is no limit
    std::optional<Micros> flush_time;
    std::optional<unsigned> queue_depth;
    std::uint64_t memory_bytes = gib;
    std::optional<unsigned> cpus;
    std::string clock;  // "host" or "instructions"; empty leaves it to the runner

    // With all that the plan says of it.
    DiskKind disk_kind() const;
    bool operator==(const GuestPlan&) const = default;
};

// Another machine to run on.
struct RemotePlan {
    std::string shell;  // for /bin/sh here; with a program's name added, it runs that program there
    std::string program = "wbtrace";
    Micros boot_timeout = 600 * second;
};

struct Plan {
    std::array<SidePlan, 2> sides;            // as in side_names
    std::vector<std::string> driver_options;  // for both sides; a workload's, when there is one
    std::string workload;                     // the name of a preset of workload::presets(), or empty
    std::string fit;                          // the text of a twin, for both sides; may be empty
    std::string job_name, job;                // a fio job file and its text, which the commands run
    std::string setup;                        // for /bin/sh, before each run
    std::vector<std::string> environment;     // NAME=VALUE
    std::vector<std::string> sysctls;         // NAME=VALUE
    std::string path = ".";                   // unused with guests
    std::string user;                         // who runs the commands; unused with guests
    VictimFilter victims;
    GuestPlan guest;
    RemotePlan remote;
    Micros duration = 10 * second;
    Micros warm_up = 2 * second;
    std::optional<Micros> timeout;     // of one run
    std::optional<Micros> time_limit;  // of all; with it, `rounds` is only the most
    unsigned rounds = 6;
    bool traced = true;
    bool has_bystander = false;
    bool prefers_counted_time = false;  // where a guest is emulated
    bool is_step = false;               // of a sweep
    bool fit_sets_duration = false;     // so that `duration` is only the least

    bool in_guests() const { return !sides[0].kernel.empty(); }
    bool is_remote() const { return !remote.shell.empty(); }
    bool boots() const { return in_guests() || !sides[0].boot.empty(); }
    bool runs_commands() const { return !sides[0].command.empty(); }
    bool runs_driver() const { return !runs_commands() && workload.empty(); }
    std::vector<std::string> sysctls_of(std::size_t side) const;
};

struct Slot {
    unsigned round = 0;    // from 1; 0 is the commands' warm-up
    std::size_t side = 0;  // as in side_names

    std::string name() const;  // "before-03"
    bool operator==(const Slot&) const = default;
};

// Each side runs once in a round. Of every two rounds, a random one starts with "before" and the other
// with "after", so that neither drift nor going first favours a side. More rounds extend the same order.
std::vector<Slot> schedule(unsigned rounds, std::uint32_t seed);

}  // namespace wbt::experiment
