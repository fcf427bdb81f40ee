#include <fmt/core.h>

#include "analysis/base/text.h"
#include "analysis/output/phrases.h"

namespace wbt {
namespace {

std::string tail_figures(const Latency& latency) {
    std::string figures;
    if (latency.p99) figures += ", p99 " + format_ms(*latency.p99);
    if (latency.max) figures += ", max " + format_ms(*latency.max);
    return figures;
}

std::string load_figures(const Interval& interval) {
    const LoadSample& load = *interval.load;
    if (!load.line.empty()) return printable(load.line);
    // With nothing completed, the age of the oldest transaction is the least that the latency will be.
    const bool stalled = load.transactions == 0 && load.oldest_waiting_ms;
    std::string line = fmt::format("progress: {:.1f} s, {:.1f} tps, lat {:.3f} ms stddev {:.3f}, {} failed",
                                   interval.end_s, interval.tps().value_or(0),
                                   stalled ? *load.oldest_waiting_ms : load.latency.mean.value_or(0),
                                   load.latency.stddev.value_or(0), load.failed);
    if (load.lag_ms) line += fmt::format(", lag {:.3f} ms", *load.lag_ms);
    if (load.lag_ms && load.skipped) line += fmt::format(", {} skipped", *load.skipped);
    if (load.late) line += fmt::format(", {} late", *load.late);
    return line +
           (stalled ? ", oldest waiting " + format_ms(*load.oldest_waiting_ms) : tail_figures(load.latency));
}

std::string sync_figures(const Interval& interval) {
    const std::optional<double> rate = interval.syncs_per_s();
    if (!rate) return fmt::format("progress: {:.1f} s, at rest", interval.end_s);
    std::string line = fmt::format("progress: {:.1f} s, {:.1f} syncs/s", interval.end_s, *rate);
    if (interval.sync_ms.mean)
        line += fmt::format(", lat {:.3f} ms{}", *interval.sync_ms.mean, tail_figures(interval.sync_ms));
    if (interval.ongoing_ms >= 50) return line + ", stalled for " + format_ms(interval.ongoing_ms);
    return line + ", waited " + format_ms(interval.waited_ms);
}

}  // namespace

std::string progress_line(const Interval& interval, const TextStyle& style) {
    std::string line = interval.load ? load_figures(interval) : sync_figures(interval);
    if (!interval.spike) return line;
    if (!interval.culprit) {
        if (!interval.partly_seen && (interval.dirty || interval.waited_ms > 0))
            return line + "  <- spike, but not on the file system";
        return line + (interval.phase == CheckpointPhase::none
                           ? "  <- spike"
                           : fmt::format("  <- spike in a checkpoint's {} phase", name_of(interval.phase)));
    }
    const Origin& origin = *interval.culprit->origin;
    // The cause's share is one process's only where that had nearly all of it.
    const bool alone = interval.culprit_alone_share >= 0.9 * interval.culprit_share;
    const bool commits = origin.detail == Detail::fdatasync || origin.detail == Detail::o_sync;
    const std::string cause =
        interval.culprit->is_own_price()
            ? fmt::format("its own {} ({})", commits ? "commits" : "flushes", name_of(origin.detail))
            : cause_words(origin);
    std::string blame =
        alone ? fmt::format("<- {} {}", percent_words(interval.culprit_alone_share, 1), cause)
              : fmt::format("<- {} {}", percent_words(interval.culprit_share, 1), label_of(origin.cause));
    if (origin.process) {
        const bool by_kernel = origin.cause == Cause::kernel_writeback;
        blame += alone ? (by_kernel ? "," : "") : ", " + percent_words(interval.culprit_alone_share, 1);
        blame += origin.has_producer() ? " produced by " : by_kernel ? " dirtied by " : " by ";
        blame += task_words(*origin.process, origin.task);
        constexpr std::size_t longest_statement = 40;
        if (const std::string statement = statement_words(origin.task, longest_statement); !statement.empty())
            blame += ": " + statement;
    }
    return line + "  " + in_colour(printable(blame), origin.cause, style);
}

std::vector<std::string> storage_lines(const Metadata& metadata) {
    std::vector<std::string> lines;
    for (const FileSystem& system : metadata.file_systems) {
        std::string line = fmt::format("{}: {}{} ({}) on {}", system.path,
                                       system.overlay_options.empty() ? "" : "an overlay over ", system.type,
                                       system.options, system.source);
        for (const std::string& layer : system.layers) line += ", " + layer;
        lines.push_back(printable(line));
    }
    for (const Disk& disk : metadata.disks) {
        lines.push_back(printable(fmt::format(
            "disk {}: {}{}{}, scheduler {}{}", disk.name, disk.model.empty() ? "" : disk.model + ", ",
            disk.write_cache ? "write cache" : "no write cache", disk.fua ? ", FUA" : "",
            disk.scheduler.empty() ? "none" : disk.scheduler,
            disk.backing_file.empty() ? "" : ", backed by " + disk.backing_file)));
    }
    return lines;
}

}  // namespace wbt
