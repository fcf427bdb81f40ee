// What the rows of one path add up to.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "userspace/syncbench/results.h"

namespace wbt::syncbench {

struct Recommendation {
    std::optional<Method> method;  // empty when none reaches the disk
    std::vector<Method> as_fast;   // the others that were not clearly slower
    bool verified = false;         // the method is `flushed`
    std::string text;

    // The line for postgresql.conf; empty without a method.
    std::string setting() const;
};

// Which of open_datasync and write-then-fdatasync is clearly faster at each size of the sweep.
struct Crossover {
    struct Point {
        std::uint64_t write_bytes = 0;
        std::optional<Method> faster;
    };
    bool direct = false;
    std::vector<Point> points;
    std::optional<std::uint64_t> crosses_at;  // the first size at which the lead has changed sides
    std::string text;
};

struct Conclusions {
    std::optional<Recommendation> recommendation;  // needs the group "methods"
    std::vector<Crossover> crossovers;             // need the group "sweep"
    std::vector<std::string> warnings;
};

// The disks that the file system lies on.
std::vector<Disk> disks_of(const FileSystem& file_system, const Metadata& metadata);

// `flushed` needs proof: the disks have a write cache, and the trace shows a flush or a FUA write for
// every sync that cannot have been somebody else's.
Verdict judge(const Row& row, const FileSystem& file_system, const std::vector<Disk>& disks,
              const std::string& untraced_because);

// Faster by at least 5%, and by more than the spread of the repeats explains.
bool clearly_faster(const Row& row, const Row& other);

Conclusions conclude(const Plan& plan, const std::vector<Row>& rows, const std::vector<Disk>& disks);
Conclusions conclude(const Results& results, std::size_t path);

constexpr const char* limit_of_proof =
    "A trace shows that a flush was sent and acknowledged. It does not show that the data would survive a "
    "power cut: a disk, controller or hypervisor can acknowledge what it has not stored.";

}  // namespace wbt::syncbench
