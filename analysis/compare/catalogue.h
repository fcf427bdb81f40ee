// The figures that a comparison knows. docs/compare.md says what each means.
#pragma once

#include <array>

namespace wbt::compare {

enum class Sense { lower_is_better, neutral };

// A value known only to its bucket, which is up to 3.1% wide, deviates by 3.1% / sqrt(12).
constexpr double quantile_resolution = 0.009;

// Of a load, of one of its jobs, or of a method of syncbench.
struct LoadFigure {
    const char *name, *label, *unit;
    bool primary = false, is_throughput = false;
    double resolution = 0;
};

// clang-format off
inline constexpr std::array load_figures{
    LoadFigure{"tps", "throughput", "tps", true, true},
    LoadFigure{"ops_per_s", "throughput", "ops/s", true, true},
    LoadFigure{"bandwidth", "bandwidth", "MiB/s", true, true},
    LoadFigure{"iops", "operations", "1/s", false, true},
    LoadFigure{"elapsed", "elapsed time", "s", true},
    LoadFigure{"latency_mean", "latency mean", "ms"},
    LoadFigure{"latency_stddev", "latency stddev", "ms"},
    LoadFigure{"latency_p50", "latency p50", "ms", false, false, quantile_resolution},
    LoadFigure{"latency_p95", "latency p95", "ms", false, false, quantile_resolution},
    LoadFigure{"latency_p99", "latency p99", "ms", true, false, quantile_resolution},
    LoadFigure{"latency_p999", "latency p99.9", "ms", false, false, quantile_resolution},
    LoadFigure{"latency_max", "latency max", "ms"},
    LoadFigure{"interval_p50", "intervals' p50", "ms", false, false, quantile_resolution},
    LoadFigure{"interval_p95", "intervals' p95", "ms", false, false, quantile_resolution},
    LoadFigure{"interval_p99", "intervals' p99", "ms", false, false, quantile_resolution},
    LoadFigure{"sync_mean", "sync mean", "ms"},
    LoadFigure{"sync_stddev", "sync stddev", "ms"},
    LoadFigure{"sync_p50", "sync p50", "ms", false, false, quantile_resolution},
    LoadFigure{"sync_p95", "sync p95", "ms", false, false, quantile_resolution},
    LoadFigure{"sync_p99", "sync p99", "ms", true, false, quantile_resolution},
    LoadFigure{"sync_p999", "sync p99.9", "ms", false, false, quantile_resolution},
    LoadFigure{"sync_max", "sync max", "ms"},
    LoadFigure{"variation", "variation", "%"},
};

// Of what the kernel and the disk did.
struct KernelFigure {
    const char *name, *group, *label, *unit;
    Sense sense;
    double least;              // the least deviation to assume, in its unit; for a rate of events, one a run
    const char* subject = "";  // as in Metric; empty for what is only an effect
};

// Of two that moved as much, the earlier is likelier to be the other's cause.
inline constexpr std::array kernel_figures{
    KernelFigure{"stalls.per_s", "Stalls", "count", "1/s", Sense::neutral, 0},
    KernelFigure{"stalls.mean", "Stalls", "mean", "ms", Sense::lower_is_better, 0},
    KernelFigure{"stalls.max", "Stalls", "longest", "ms", Sense::lower_is_better, 0},
    KernelFigure{"block.wbt_wait", "Writers held back", "by WBT", "ms/s", Sense::neutral, 5, "time held back by writeback throttling (WBT)"},
    KernelFigure{"block.slot_wait", "Writers held back", "by a full queue", "ms/s", Sense::neutral, 5, "time waiting for a slot in the disk's queue"},
    KernelFigure{"pauses.mean", "Dirty-throttle pauses", "mean", "ms", Sense::neutral, 0, "the mean pause in balance_dirty_pages"},
    KernelFigure{"pauses.per_s", "Dirty-throttle pauses", "count", "1/s", Sense::neutral, 0, "the number of pauses in balance_dirty_pages"},
    KernelFigure{"pauses.max", "Dirty-throttle pauses", "longest", "ms", Sense::lower_is_better, 0},
    KernelFigure{"disk.write_size", "Disk", "write size", "KiB", Sense::neutral, 0.1, "the mean write request"},
    KernelFigure{"disk.read_size", "Disk", "read size", "KiB", Sense::neutral, 0.1, "the mean read request"},
    KernelFigure{"disk.per_byte", "Disk", "per byte written", "B", Sense::lower_is_better, 0.01, "what the disk wrote for each byte written"},
    KernelFigure{"disk.flushes", "Disk", "cache flushes", "1/s", Sense::neutral, 0, "the number of cache flushes"},
    KernelFigure{"disk.queue_depth", "Disk", "in flight", "requests", Sense::neutral, 0.05, "the disk's queue"},
    KernelFigure{"disk.write_time", "Disk", "a write takes", "ms", Sense::neutral, 0},
    KernelFigure{"disk.read_time", "Disk", "a read takes", "ms", Sense::lower_is_better, 0},
    KernelFigure{"disk.written", "Disk", "written", "MiB/s", Sense::neutral, 0.01},
    KernelFigure{"disk.read", "Disk", "read", "MiB/s", Sense::neutral, 0.01},
    KernelFigure{"journal.commits", "File system", "journal commits", "1/s", Sense::neutral, 0, "the number of journal commits"},
    KernelFigure{"files.extents", "File system", "per file", "extents", Sense::lower_is_better, 0.05, "the mean file"},
    KernelFigure{"memory.peak_dirty", "Memory at its peak", "dirty", "MiB", Sense::neutral, 1, "peak dirty memory"},
    KernelFigure{"memory.peak_writeback", "Memory at its peak", "in writeback", "MiB", Sense::neutral, 1, "peak memory under writeback"},
    KernelFigure{"memory.peak_cached", "Memory at its peak", "cached", "MiB", Sense::neutral, 1, "the page cache's peak"},
    KernelFigure{"cpu.flushers", "CPU time", "flushers", "ms/s", Sense::neutral, 1, "the flushers' CPU time"},
    KernelFigure{"cpu.kswapd", "CPU time", "kswapd", "ms/s", Sense::neutral, 1, "kswapd's CPU time"},
    KernelFigure{"cpu.busy", "CPU time", "all CPUs busy", "%", Sense::neutral, 1},
};
// clang-format on

}  // namespace wbt::compare
