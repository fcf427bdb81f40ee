#include "userspace/load/measurement.h"

#include <fmt/core.h>

#include <algorithm>

namespace wbt::load {
namespace {

bool is_overdue(const CheckpointRecord& checkpoint, Micros interval, const Outcome& outcome) {
    const Micros taken = checkpoint.end.value_or(outcome.end) - checkpoint.start;
    if (taken > interval) return true;
    // Its first moments say little about its speed.
    if (checkpoint.sync_start || taken < interval / 2) return false;
    return outcome.last_progress < to_seconds(taken) / to_seconds(interval);
}

// Those that took longer than the interval, or were on course to when the load ended.
std::size_t overdue_checkpoints(const CheckpointOptions& options, const Outcome& outcome) {
    return std::ranges::count_if(outcome.checkpoints, [&](const CheckpointRecord& checkpoint) {
        return is_overdue(checkpoint, options.interval, outcome);
    });
}

// The window is steered by commits that reach the target, so some must pass it.
bool held_target_latency(const CheckpointOptions& options, const Outcome& outcome) {
    return outcome.latency.quantile_ms(0.99) <= 1.5 * to_ms(options.target_latency);
}

std::optional<std::string> pacing_shortfall(const CheckpointOptions& options, const Outcome& outcome) {
    const std::size_t overdue = overdue_checkpoints(options, outcome);
    const std::string lateness =
        fmt::format("{} of {} checkpoints needed more than the interval of {}", overdue,
                    outcome.checkpoints.size(), format_ms(to_ms(options.interval)));
    if (options.pacing != Pacing::adaptive) {
        if (overdue == 0) return std::nullopt;
        return lateness + (options.windowed()
                               ? ". Try a larger --window or --checkpoint-interval."
                               : ". Try a longer --checkpoint-interval or a lower --completion-target.");
    }
    if (overdue == 0 && held_target_latency(options, outcome)) return std::nullopt;
    return fmt::format(
        "This disk could not both hold the target latency of {} and finish checkpoints on time: p99 was {}, "
        "and {}. Try a higher --target-latency{}.",
        format_ms(to_ms(options.target_latency)), format_ms(outcome.latency.quantile_ms(0.99)),
        overdue > 0 ? lateness : "no checkpoint was late",
        overdue > 0 ? ", a longer --checkpoint-interval or a lower --rate" : "");
}

}  // namespace

LoadAccount account_of(const LoadOptions& options, const Outcome& outcome) {
    const CheckpointOptions& checkpoint = options.checkpoint;
    LoadAccount account{.driver = DriverOutcome{outcome.interrupted,
                                                to_ms(outcome.backlog),
                                                outcome.log_bytes,
                                                outcome.evicted_bytes,
                                                overdue_checkpoints(checkpoint, outcome),
                                                {},
                                                held_target_latency(checkpoint, outcome),
                                                outcome.window}};
    if (checkpoint.pacing == Pacing::adaptive) account.driver->target_ms = to_ms(checkpoint.target_latency);
    if (auto sentence = pacing_shortfall(checkpoint, outcome))
        account.warnings.push_back(std::move(*sentence));
    if (options.clients.rate > 0 && outcome.backlog > second) {
        account.warnings.push_back(
            fmt::format("The clients were {} behind their schedule at the end, and transactions that had not "
                        "begun are not counted. If that lag grew all along, the disk cannot carry --rate {}.",
                        format_ms(to_ms(outcome.backlog)), options.clients.rate));
    }
    return account;
}

}  // namespace wbt::load
