#include "userspace/load/processes.h"

#include <algorithm>

#include "userspace/load/buffer_pool.h"
#include "userspace/load/checkpoint_writer.h"
#include "userspace/load/pacer.h"
#include "userspace/load/workload.h"
#include "userspace/sys/clock.h"

namespace wbt::load {
namespace {

// Shows the commits to the WindowControl, and gives its window to the pacer.
class Steering {
  public:
    Steering(const LoadOptions& options, SharedState& shared, Pacer& pacer)
        : clients_(options.clients.count), shared_(shared), pacer_(pacer), control_(options.checkpoint) {}

    void begin_checkpoint() {
        // Fewer may all have been delayed by the previous checkpoint.
        constexpr std::int64_t enough_commits = 20;
        const CommitMeter::Totals totals = shared_.meter.totals();
        const auto commits = static_cast<std::int64_t>(totals.count - at_last_end_.count);
        if (commits >= enough_commits) {
            least_idle_ = std::min(least_idle_, (totals.sum_ns - at_last_end_.sum_ns) / commits / to_ns(1));
            control_.set_idle_latency(least_idle_);
        }
        shared_.meter.take_peak_ns();
        apply(trace_now());
    }

    void end_checkpoint() { at_last_end_ = shared_.meter.totals(); }

    void steer(Micros now, Micros lead) {
        if (now < next_step_) return;
        const std::int64_t open_ns = shared_.meter.oldest_waiting_ns(clients_, to_ns(now)).value_or(0);
        control_.step(std::max(shared_.meter.take_peak_ns(), open_ns) / to_ns(1), lead < -control_.period());
        apply(now);
    }

  private:
    void apply(Micros now) {
        pacer_.set_window(control_.window());
        shared_.window = control_.window();
        next_step_ = now + control_.period();
    }

    int clients_;
    SharedState& shared_;
    Pacer& pacer_;
    WindowControl control_;
    CommitMeter::Totals at_last_end_;
    Micros least_idle_ = std::numeric_limits<Micros>::max();
    Micros next_step_ = 0;
};

class Checkpointer {
  public:
    Checkpointer(const LoadOptions& options, const SharedMemory& memory, CheckpointWriter& writer)
        : load_(options),
          options_(options.checkpoint),
          shared_(memory.state()),
          dirty_pages_(memory.pages()),
          writer_(writer),
          random_(options.seed, checkpoint_stream) {
        if (options_.pacing == Pacing::adaptive) steering_.emplace(options, shared_, writer.pacer());
    }

    Result<void> run() {
        Micros due =
            shared_.start_ns / to_ns(1) +
            (options_.first_after ? load_.timing.warm_up + *options_.first_after : options_.interval);
        const auto wants_more = [&] {
            return options_.count == 0 || shared_.checkpoints_completed < options_.count;
        };
        while (wants_more() && await_trigger(due)) {
            began_ = trace_now();
            const bool for_log_volume = began_ < due;
            // Keeping to the timetable when a little late lets two runs take the same checkpoints.
            const bool on_timetable = !for_log_volume && began_ - due < options_.interval / 10;
            due = (on_timetable ? due : began_) + options_.interval;
            WBT_CHECK(checkpoint(for_log_volume));
        }
        return {};
    }

  private:
    bool over() const { return shared_.stopped.is_open() || read_clock_ns() >= shared_.end_ns; }
    std::uint64_t log_since_start() const { return shared_.log_bytes - log_at_start_; }

    // False when the load ends first, or so soon after that the checkpoint would only be a stub.
    bool await_trigger(Micros due) {
        constexpr Micros poll = 20 * millisecond;
        for (Micros now = trace_now(); now < due && log_since_start() < load_.wal_budget();
             now = trace_now()) {
            if (shared_.stopped.wait_until(to_ns(std::min(due, now + poll))) || over()) return false;
        }
        return !over() && shared_.end_ns - read_clock_ns() > to_ns(poll);
    }

    // The end of each file is what others have left dirty.
    Result<std::vector<std::uint32_t>> listed_pages() {
        const DataOptions& data = load_.data;
        const double own_share =
            1 - static_cast<double>(data.left_dirty) / static_cast<double>(data.listed_bytes());
        std::vector<std::uint32_t> pages;
        for (std::uint64_t number = 0; number < data.files(); ++number) {
            const FileShape& file = data.listed[number];
            for (std::uint64_t nth = 0; nth < file.pages() && !shared_.stopped.is_open(); ++nth) {
                const std::uint64_t page = number * data.stride() / data_page_size + file.position(nth);
                if (static_cast<double>(nth) < own_share * static_cast<double>(file.pages())) {
                    pages.push_back(static_cast<std::uint32_t>(page));
                } else {
                    WBT_CHECK(writer_.leave_dirty(page));
                }
            }
        }
        return pages;
    }

    std::vector<std::uint32_t> dirty_pages() {
        if (options_.least_dirty_share > 0) {
            for (std::uint64_t page = 0; page < load_.data.pages(); ++page) {
                if (random_.fraction() < options_.least_dirty_share) dirty_pages_.change(page);
            }
        }
        return dirty_pages_.begin_checkpoint();
    }

    Result<void> checkpoint(bool for_log_volume) {
        log_at_start_ = shared_.log_bytes;
        written_ = 0;
        shared_.checkpoint_progress = 0;
        const bool is_listed = !load_.data.listed.empty();
        WBT_TRY(pages, is_listed ? listed_pages() : dirty_pages());
        // Without sorting, a database writes in the order of its buffers, which is no order on the disk.
        if (!options_.sort) std::ranges::shuffle(pages, random_);
        if (load_.data.left_dirty > 0) began_ = trace_now();
        shared_.notes.push({began_, PhaseKind::checkpoint_start, for_log_volume});
        if (steering_) steering_->begin_checkpoint();
        for (std::size_t done = 0; done < pages.size(); ++done) {
            if (done > 0) keep_to_schedule(static_cast<double>(done) / static_cast<double>(pages.size()));
            if (over()) return {};
            if (!is_listed && !dirty_pages_.claim_for_checkpoint(pages[done])) continue;
            WBT_CHECK(writer_.write_page(pages[done]));
            written_ += data_page_size;
        }
        WBT_CHECK(writer_.finish_writing());
        note(PhaseKind::sync_start);
        WBT_CHECK(writer_.sync());
        note(PhaseKind::sync_end);
        note(PhaseKind::checkpoint_end);
        ++shared_.checkpoints_completed;
        if (steering_) steering_->end_checkpoint();
        return {};
    }

    // The databases nap for a fixed time and then catch up in a burst. A window naps only as needed.
    void keep_to_schedule(double progress) {
        shared_.checkpoint_progress.store(progress, std::memory_order_relaxed);
        const Micros now = trace_now();
        const Micros lead = checkpoint_lead(load_, progress, now - began_, log_since_start());
        if (steering_) steering_->steer(now, lead);
        if (lead <= 0 || !writer_.pacer().may_nap()) return;
        shared_.stopped.wait_until(
            to_ns(now + (options_.windowed() ? std::min(lead, options_.nap) : options_.nap)));
    }

    void note(PhaseKind kind) { shared_.notes.push({trace_now(), kind, false, written_}); }

    const LoadOptions& load_;
    const CheckpointOptions& options_;
    SharedState& shared_;
    DirtyPages dirty_pages_;
    CheckpointWriter& writer_;
    Random random_;
    std::optional<Steering> steering_;
    Micros began_ = 0;
    std::uint64_t log_at_start_ = 0;
    std::uint64_t written_ = 0;
};

}  // namespace

Micros checkpoint_lead(const LoadOptions& options, double progress, Micros elapsed, std::uint64_t log_bytes) {
    const auto interval = static_cast<double>(options.checkpoint.interval);
    const double used = std::max(static_cast<double>(elapsed + options.checkpoint.head_start) / interval,
                                 static_cast<double>(log_bytes) / static_cast<double>(options.wal_budget()));
    return static_cast<Micros>(std::max(progress * options.checkpoint.completion_target - used, -1.0) *
                               interval);
}

Result<void> run_checkpointer(const LoadOptions& options, const Workspace& workspace,
                              const SharedMemory& memory) {
    WBT_TRY(writer, CheckpointWriter::open(options, workspace, memory.state()));
    Checkpointer checkpointer(options, memory, *writer);
    return memory.state().await_start() ? checkpointer.run() : Result<void>();
}

}  // namespace wbt::load
