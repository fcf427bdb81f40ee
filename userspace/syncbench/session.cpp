#include "userspace/syncbench/results.h"

#include <fmt/core.h>

#include "userspace/load/processes.h"
#include "userspace/record/recorder.h"
#include "userspace/syncbench/committer.h"
#include "userspace/syncbench/conclusions.h"
#include "userspace/syncbench/tally.h"
#include "userspace/syncbench/test_files.h"
#include "userspace/sys/clock.h"
#include "userspace/sys/signals.h"

namespace wbt::syncbench {
namespace {

struct Checkpointer {
    std::unique_ptr<load::Workspace> workspace;
    std::unique_ptr<load::Processes> processes;  // they end before their files go
};

// The load driver's checkpointer on its own. It rewrites its data and fsyncs it, again and again.
Result<Checkpointer> start_checkpointer(const std::string& path) {
    const load::LoadOptions options{.clients = {.count = 0},
                                    .data = {.size = 64 * mib},
                                    .checkpoint = {.interval = 10 * millisecond,
                                                   .completion_target = 0,
                                                   .pacing = load::Pacing::none,
                                                   .first_after = 0,
                                                   .least_dirty_share = 1}};
    WBT_TRY(workspace, load::Workspace::create(path, options.disk_bytes()));
    WBT_CHECK(workspace->fill(options));
    WBT_TRY(processes, load::Processes::prepare(options, *workspace));
    processes->begin(trace_now());
    return Checkpointer{std::move(workspace), std::move(processes)};
}

class Session {
  public:
    Session(const Plan& plan, const Metadata& metadata, const SessionOptions& options)
        : options_(options),
          results_{.metadata = metadata,
                   .plan = plan,
                   .duration_per_test = options.duration_per_test,
                   .under_checkpoint = options.under_checkpoint} {
        std::vector<Row> rows;
        for (const Test& test : plan.tests) rows.push_back({test});
        results_.rows.assign(metadata.file_systems.size(), rows);
    }

    Result<Results> run() {
        WBT_CHECK(prepare());
        if (const auto started = start_trace(); !started) {
            recorder_.reset();
            results_.untraced_because = "there is no trace: " + started.error().message;
        }
        WBT_CHECK(run_rounds());
        for (const auto& checkpointer : checkpointers_) WBT_CHECK(checkpointer.processes->stop());
        if (recorder_) WBT_CHECK(recorder_->stop());
        results_.complete = stop_signal() == 0;
        judge_rows();
        return std::move(results_);
    }

  private:
    const std::vector<FileSystem>& file_systems() const { return results_.metadata.file_systems; }
    std::size_t row_number(std::size_t path, std::size_t test) const {
        return path * results_.plan.tests.size() + test;
    }

    Result<void> prepare() {
        for (const FileSystem& system : file_systems()) {
            WBT_TRY(files, TestFiles::create(system.path, results_.plan));
            files_.push_back(std::move(files));
        }
        if (!options_.under_checkpoint) return {};
        for (const FileSystem& system : file_systems()) {
            WBT_TRY(checkpointer, start_checkpointer(system.path));
            checkpointers_.push_back(std::move(checkpointer));
        }
        return {};
    }

    Result<void> start_trace() {
        if (!options_.trace) return fail("--no-trace was given");
        // Hooks on system calls would slow the fastest tests. A path without disks shifts no disk's number.
        RecorderOptions recording{.command = "syncbench", .hook_calls = false};
        for (const FileSystem& system : file_systems()) {
            if (system.disks != 0) recording.paths.push_back(system.path);
        }
        if (recording.paths.empty()) return fail("no path has a block device");
        auto recorder = Recorder::open(std::move(recording));
        if (!recorder) {
            options_.on_untraced(recorder.error());
            return Failure(recorder.error());
        }
        recorder_ = std::move(*recorder);
        return recorder_->start([this](const Metadata& metadata) -> EventSink {
            tally_.set_own_pid(metadata.recorder_pid);
            return [this](const Event& event) { tally_.add(event); };
        });
    }

    Result<void> run_rounds() {
        const std::vector<Test>& tests = results_.plan.tests;
        const auto steps = static_cast<double>(options_.repeats * tests.size());
        for (std::uint32_t round = 0; round < options_.repeats; ++round) {
            for (std::size_t test = 0; test < tests.size(); ++test) {
                options_.on_progress(static_cast<double>(round * tests.size() + test) / steps, round + 1,
                                     tests[test]);
                for (std::size_t path = 0; path < files_.size(); ++path) {
                    if (stop_signal() != 0) return {};
                    WBT_CHECK(run_or_refuse(path, test, round));
                }
            }
        }
        return {};
    }

    Result<void> run_or_refuse(std::size_t path, std::size_t test, std::uint32_t round) {
        Row& row = results_.rows[path][test];
        if (!row.refusal.empty()) return {};
        // An operation that overran the last round's end comes out of this round's time.
        const double until = to_seconds(options_.duration_per_test) * (round + 1) / options_.repeats;
        const Result<Timing> timing = run_repeat(path, test, until - row.total().seconds);
        if (timing) {
            row.repeats.push_back(*timing);
        } else if (is_refusal(timing.error()) && !row.measured()) {
            row.refusal = timing.error().message;
        } else {
            return fail(fmt::format("the test '{}' failed in {}: {}", row.test.id(),
                                    file_systems()[path].path, timing.error().message),
                        timing.error().system_errno == EIO ? "look for the disk's errors in dmesg" : "");
        }
        return {};
    }

    Result<Timing> run_repeat(std::size_t path, std::size_t test, double seconds) {
        const Bracket bracket{
            [&] { tally_.begin(row_number(path, test), file_systems()[path].disks, trace_now()); },
            [&] { tally_.end(trace_now()); }};
        const Test& what = results_.plan.tests[test];
        Timing repeat;
        do {
            WBT_TRY(target, files_[path]->target_for(what));
            WBT_TRY(timing, measure(what, target,
                                    static_cast<Micros>((seconds - repeat.seconds) * second) + 1, bracket));
            repeat.merge(timing);
        } while (repeat.seconds < seconds && stop_signal() == 0);
        return repeat;
    }

    void judge_rows() {
        for (std::size_t path = 0; path < file_systems().size(); ++path) {
            const FileSystem& system = file_systems()[path];
            const std::vector<Disk> disks = disks_of(system, results_.metadata);
            for (std::size_t test = 0; test < results_.plan.tests.size(); ++test) {
                Row& row = results_.rows[path][test];
                if (recorder_ && !disks.empty()) row.work = tally_.work_of(row_number(path, test));
                row.verdict = judge(row, system, disks, results_.untraced_because);
            }
        }
    }

    const SessionOptions& options_;
    Results results_;
    std::vector<std::unique_ptr<TestFiles>> files_;
    std::vector<Checkpointer> checkpointers_;
    Tally tally_;
    std::unique_ptr<Recorder> recorder_;  // after the tally, which its thread feeds
};

}  // namespace

Result<Results> run_session(const Plan& plan, const Metadata& metadata, const SessionOptions& options) {
    return Session(plan, metadata, options).run();
}

}  // namespace wbt::syncbench
