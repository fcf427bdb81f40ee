#include "userspace/tune/candidates.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "userspace/load/measurement.h"
#include "userspace/load/workload.h"
#include "userspace/sys/clock.h"
#include "userspace/sys/signals.h"

namespace wbt::tune {
namespace {

using namespace load;

// Leaves gaps between the pages, as a real checkpoint has.
constexpr double dirty_share = 0.75;
constexpr Micros lead_in = 30 * millisecond;

LoadOptions common_load(const TuneOptions& options, std::uint64_t checkpoint_size) {
    const auto pages =
        static_cast<std::uint64_t>(static_cast<double>(checkpoint_size) / dirty_share) / data_page_size;
    return {.seed = options.seed,
            .clients = {.count = options.clients, .rate = options.rate, .pages = 0},
            .data = {.size = pages * data_page_size},
            .wal = {.record_size = 64, .segment_size = 2 * mib, .max_size = 4 * mib},
            .checkpoint = {.interval = options.budget,
                           .completion_target = 0,
                           .target_latency = options.target_latency,
                           .least_dirty_share = dirty_share,
                           .first_after = lead_in,
                           .only_one = true}};
}

LoadOptions load_of(LoadOptions options, const Candidate& candidate, Micros unpaced) {
    CheckpointOptions& checkpoint = options.checkpoint;
    options.data.layout = candidate.layout;
    checkpoint.pacing = candidate.pacing;
    if (candidate.size != 0)
        checkpoint.flush_after = checkpoint.bytes_per_sync = checkpoint.window = candidate.size;
    if (candidate.spread) {
        checkpoint.completion_target = 1;
        checkpoint.interval = spread_factor * unpaced;
    }
    return options;
}

// Times a small write, and scales it to what lets three rounds fit into the budget.
Result<std::uint64_t> fitting_checkpoint_size(const TuneOptions& options) {
    constexpr double rounds = 3;
    constexpr double slack = 2;  // for scattered pages, the commits, and small windows
    const LoadOptions probe{.clients = {.count = 0}, .data = {.size = 8 * mib}};
    WBT_TRY(workspace, Workspace::create(options.path, probe.disk_bytes()));
    const Micros start = trace_now();
    WBT_CHECK(workspace->fill(probe));
    const double bytes_per_s = static_cast<double>(probe.data.size) / to_seconds(trace_now() - start);
    double checkpoints = 0;
    for (const Candidate& candidate : all_candidates()) checkpoints += candidate.spread ? spread_factor : 1;
    const double bytes = bytes_per_s * to_seconds(options.budget) / (rounds * checkpoints * slack);
    return static_cast<std::uint64_t>(std::clamp<double>(bytes, 4 * mib, 256 * mib)) / mib * mib;
}

class Tuner {
  public:
    Tuner(const TuneOptions& options, const OnProgress& on_progress)
        : options_(options), on_progress_(on_progress), start_(trace_now()), random_(options.seed, 0) {
        for (const Candidate& candidate : all_candidates()) result_.measured.push_back({candidate});
    }

    Result<TuneResult> run() {
        WBT_CHECK(prepare());
        // A round that is sure to be cut short would only give some candidates more trials than others.
        for (Micros round_time = 0; remaining() > round_time * 9 / 10; ++result_.rounds) {
            const Micros round_start = trace_now();
            WBT_TRY(complete, run_round());
            if (!complete) break;
            round_time = trace_now() - round_start;
        }
        result_.interrupted = stop_signal() != 0;
        result_.duration_s = to_seconds(trace_now() - start_);
        std::erase_if(result_.measured, [](const Measured& measured) { return measured.trials.empty(); });
        if (!result_.measured.empty()) return result_;
        if (result_.interrupted) return fail("interrupted before the first checkpoint was complete");
        return fail("not even one checkpoint fitted into the time",
                    "a longer --duration or a smaller --checkpoint-size");
    }

  private:
    Micros remaining() const { return start_ + options_.budget - trace_now(); }

    void show(const std::string& activity) const {
        on_progress_(to_seconds(trace_now() - start_) / to_seconds(options_.budget), activity);
    }

    Result<void> prepare() {
        show("filling files");
        WBT_TRY(size,
                options_.checkpoint_size ? *options_.checkpoint_size : fitting_checkpoint_size(options_));
        load_ = common_load(options_, size);
        WBT_CHECK(validate(load_));
        const std::uint64_t new_files = load_.data.files() * std::min(load_.data.size, load_.data.file_size);
        WBT_TRY(workspace, Workspace::create(options_.path, load_.disk_bytes() + new_files));
        workspace_ = std::move(workspace);
        return workspace_->fill(load_, [this](double /*fraction*/) { show("filling files"); });
    }

    // False when the time ran out or the user interrupted it.
    Result<bool> run_round() {
        std::vector<std::size_t> order(result_.measured.size());
        std::iota(order.begin(), order.end(), 0);
        // The baseline's time is needed first, for the length of the spread checkpoints.
        std::shuffle(order.begin() + (result_.rounds == 0 ? 1 : 0), order.end(), random_);
        ++load_.seed;
        for (const std::size_t index : order) {
            if (remaining() <= lead_in || stop_signal() != 0) return false;
            WBT_TRY(trial, run_trial(result_.measured[index].candidate));
            if (!trial) return false;
            if (unpaced_ == 0) unpaced_ = static_cast<Micros>(trial->checkpoint_s * second);
            result_.measured[index].trials.push_back(*trial);
        }
        return true;
    }

    Result<std::optional<Trial>> run_trial(const Candidate& candidate) {
        const std::string activity = fmt::format("round {}: {}", result_.rounds + 1, candidate.name());
        WBT_TRY(processes, Processes::prepare(load_of(load_, candidate, unpaced_), *workspace_));
        const Observer observer{.start_clock = trace_now,
                                .submit = [](const Event& /*event*/) {},
                                .has_enough =
                                    [&] {
                                        show(activity);
                                        return processes->shared().checkpoints_completed > 0;
                                    }};
        WBT_TRY(outcome, measure(*processes, {.duration = std::max(remaining(), lead_in)}, observer));
        WBT_CHECK(processes->stop());
        // The next trial must not pay for this one's journal commit.
        workspace_->remove_all(FileKind::table);
        WBT_CHECK(workspace_->sync_directory());
        if (outcome.checkpoints.empty() || !outcome.checkpoints[0].end) return std::nullopt;
        if (outcome.latency.count == 0) {
            return fail("no transaction arrived during a checkpoint",
                        "a higher --rate or a larger --checkpoint-size");
        }
        const CheckpointRecord& checkpoint = outcome.checkpoints[0];
        return Trial{.checkpoint_s = to_seconds(*checkpoint.end - checkpoint.start),
                     .sync_s = to_seconds(*checkpoint.end - *checkpoint.sync_start),
                     .bytes = checkpoint.bytes,
                     .latency = outcome.latency};
    }

    const TuneOptions& options_;
    const OnProgress& on_progress_;
    Micros start_;
    Random random_;
    LoadOptions load_;
    std::unique_ptr<Workspace> workspace_;
    Micros unpaced_ = 0;
    TuneResult result_;
};

}  // namespace

Result<TuneResult> run_trials(const TuneOptions& options, const OnProgress& on_progress) {
    return Tuner(options, on_progress).run();
}

}  // namespace wbt::tune
