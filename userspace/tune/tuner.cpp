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
                           .first_after = lead_in,
                           .count = 1,
                           .least_dirty_share = dirty_share}};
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

LoadOptions load_of_twin(LoadOptions options, const Candidate& candidate) {
    CheckpointOptions& checkpoint = options.checkpoint;
    checkpoint.pacing = candidate.pacing;
    if (candidate.size != 0)
        checkpoint.flush_after = checkpoint.bytes_per_sync = checkpoint.window = candidate.size;
    checkpoint.interval = std::max(checkpoint.interval, candidate.spread_over);
    checkpoint.completion_target = to_seconds(candidate.spread_over) / to_seconds(checkpoint.interval);
    options.timing.finishes = true;
    checkpoint.count = std::max<std::uint64_t>(checkpoint.count, 1);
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
        for (const Candidate& candidate : options.like ? candidates_for(*options.like) : all_candidates())
            result_.measured.push_back({candidate});
    }

    Result<TuneResult> run() {
        WBT_CHECK(prepare());
        // A round that is sure to be cut short would only give some candidates more trials than others.
        for (Micros round_time = 0; wants_round(round_time); ++result_.rounds) {
            const Micros round_start = trace_now();
            WBT_TRY(complete, run_round());
            if (!complete) break;
            round_time = trace_now() - round_start;
        }
        result_.interrupted = stop_signal() != 0;
        result_.duration_s = to_seconds(trace_now() - start_);
        result_.untried =
            std::erase_if(result_.measured, [](const Measured& measured) { return measured.trials.empty(); });
        if (!result_.measured.empty()) return result_;
        if (result_.interrupted) return fail("interrupted before the first checkpoint was complete");
        return fail("not even one checkpoint fitted into the time",
                    "a longer --duration or a smaller --checkpoint-size");
    }

  private:
    static constexpr int rounds_without_budget = 3;

    Micros remaining() const {
        return options_.has_budget ? start_ + options_.budget - trace_now() : 86400 * second;
    }

    bool wants_round(Micros round_time) const {
        if (options_.has_budget) return remaining() > round_time * 9 / 10;
        return result_.rounds == 0 ||
               (result_.rounds < rounds_without_budget && trace_now() + round_time - start_ < 600 * second);
    }

    void show(const std::string& activity) const {
        on_progress_(options_.has_budget
                         ? to_seconds(trace_now() - start_) / to_seconds(options_.budget)
                         : trials_ / static_cast<double>(rounds_without_budget * result_.measured.size()),
                     activity);
    }

    Result<void> prepare() {
        show("filling files");
        if (options_.like) {
            load_ = options_.like->load;
        } else {
            WBT_TRY(size,
                    options_.checkpoint_size ? *options_.checkpoint_size : fitting_checkpoint_size(options_));
            load_ = common_load(options_, size);
        }
        WBT_CHECK(validate(load_));
        const std::uint64_t new_files =
            options_.like ? 0 : load_.data.files() * std::min(load_.data.size, load_.data.file_size);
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
            ++trials_;
        }
        return true;
    }

    Result<std::optional<Trial>> run_trial(const Candidate& candidate) {
        const std::string activity = fmt::format("round {}: {}", result_.rounds + 1, candidate.name());
        LoadOptions load =
            options_.like ? load_of_twin(load_, candidate) : load_of(load_, candidate, unpaced_);
        if (!options_.like) load.timing.duration = std::max(remaining(), lead_in);
        WBT_TRY(processes, Processes::prepare(load, *workspace_));
        const Observer observer{.start_clock = trace_now,
                                .submit = [](const Event& /*event*/) {},
                                .has_enough =
                                    [&] {
                                        show(activity);
                                        return options_.like ? remaining() <= 0
                                                             : processes->shared().checkpoints_completed > 0;
                                    }};
        WBT_TRY(outcome, measure(*processes, observer));
        WBT_CHECK(processes->stop());
        WBT_CHECK(workspace_->reset(load));
        const bool is_cut = options_.like && (outcome.interrupted || remaining() <= 0);
        if (is_cut || outcome.checkpoints.empty() || !outcome.checkpoints[0].end) return std::nullopt;
        if (outcome.latency.count == 0) {
            return fail("no transaction arrived during a checkpoint",
                        "a higher --rate or a larger --checkpoint-size");
        }
        const CheckpointRecord& checkpoint = outcome.checkpoints[0];
        return Trial{.checkpoint_s = to_seconds(*checkpoint.end - checkpoint.start),
                     .sync_s = to_seconds(*checkpoint.end - *checkpoint.sync_start),
                     .bytes = checkpoint.bytes,
                     .latency = outcome.latency,
                     .backlog_ms = to_ms(outcome.backlog)};
    }

    const TuneOptions& options_;
    const OnProgress& on_progress_;
    Micros start_;
    Random random_;
    LoadOptions load_;
    std::unique_ptr<Workspace> workspace_;
    Micros unpaced_ = 0;
    double trials_ = 0;
    TuneResult result_;
};

}  // namespace

Result<TuneResult> run_trials(const TuneOptions& options, const OnProgress& on_progress) {
    return Tuner(options, on_progress).run();
}

}  // namespace wbt::tune
