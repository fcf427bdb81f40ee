// Invented reports, for testing the exports at lengths and with names that are hard to record.
#pragma once

#include <algorithm>
#include <random>
#include <string>

#include "analysis/report/conclusions.h"

namespace wbt {

struct Sample {
    int seconds = 120;
    std::string name = "orders.db";  // put wherever a report can hold a name
    bool traced = true;
    bool has_load = true;
    bool busy = false;  // every cause and every latency in every second, which makes the largest page
};

// Each minute has a checkpoint from second 10 to 32, a spike in its sync phase that ends at second 31,
// and a spike of kernel writeback that ends at second 50.
class SampleBuilder {
  public:
    explicit SampleBuilder(Sample sample) : sample_(std::move(sample)) {}

    Report build() && {
        add_metadata();
        for (int index = 0; index < sample_.seconds; ++index) add_interval(index);
        std::ranges::stable_sort(report_.stalls, std::greater{}, &Stall::duration_ms);
        report_.last_s = report_.duration_s = sample_.seconds;
        report_.verdict = "An invented run, with two spikes a minute.";
        report_.warnings = {"skipped a line of " + sample_.name};
        if (sample_.has_load) {
            report_.load = {.transactions = 8e3 * sample_.seconds, .tps = 8000, .latency = {.mean = 4.6}};
            if (sample_.traced) report_.load->histogram.add(4'600'000);
        }
        if (sample_.traced) add_totals();
        add_episodes(report_);
        return std::move(report_);
    }

  private:
    double around(double value) { return value * std::uniform_real_distribution(0.9, 1.1)(random_); }

    static std::size_t at(Cause cause) { return static_cast<std::size_t>(cause); }

    void add_metadata() {
        const std::string& name = sample_.name;
        report_.metadata = {.version = "0", .traced = sample_.traced};
        if (!sample_.traced) return;
        report_.metadata.hostname = name;
        report_.metadata.kernel = "6.12.0";
        report_.metadata.start_unix = 1'700'000'000 * second;
        report_.metadata.file_systems = {{.path = "/srv/" + name,
                                          .mount_point = "/srv/" + name,
                                          .type = "ext4",
                                          .options = "rw,data=ordered,commit=5,usrjquota=" + name,
                                          .source = "/dev/mapper/" + name}};
        report_.metadata.disks = {{.name = "sda", .scheduler = "none", .backing_file = name}};
        report_.metadata.servers["postgres"] = {
            .relations = {{"base/5/16397", name}},
            .settings = {{"cluster_name", name}, {"checkpoint_flush_after", "256kB"}}};
        report_.metadata.limitations = {"could not read /srv/" + name + "."};
    }

    void add_interval(int index) {
        Interval interval{.start_s = 1.0 * index, .end_s = index + 1.0};
        const int of_minute = index % 60;
        interval.spike = of_minute == 30 || of_minute == 49;
        interval.phase = of_minute < 10 || of_minute >= 32 ? CheckpointPhase::none
                         : of_minute < 30                  ? CheckpointPhase::write
                                                           : CheckpointPhase::sync;
        if (of_minute == 31) {
            report_.checkpoints.push_back({.start_s = index - 21.0,
                                           .end_s = index + 1.0,
                                           .write_s = 20,
                                           .sync_start_s = index - 1.0,
                                           .sync_s = 2,
                                           .finished = true,
                                           .reason = "time",
                                           .bytes = 100 * mib});
        }
        if (sample_.has_load) {
            interval.load = {.duration = second,
                             .transactions = std::round(around(interval.spike ? 500 : 8000)),
                             .latency = {.mean = around(interval.spike ? 90 : 4.6)},
                             .line = "progress: " + sample_.name};
        }
        if (sample_.traced) {
            add_waiting(interval, of_minute);
        } else if (interval.spike) {
            report_.incidents.push_back({interval.start_s, interval.end_s, around(500)});
            ++report_.incident_count;
        }
        report_.intervals.push_back(std::move(interval));
    }

    void add_waiting(Interval& interval, int of_minute) {
        interval.syncs = static_cast<std::uint64_t>(around(900));
        interval.sync_ms = {.mean = around(0.8), .max = around(3)};
        for (std::size_t row = 0; row < interval.heat.size(); ++row) {
            const bool filled = sample_.busy || (row >= 7 && row <= 10);
            interval.heat[row] =
                filled ? static_cast<std::uint32_t>(around(90'000.0 / (1.0 + row * row))) : 0;
        }
        interval.blame = {{.origin = commit_, .own = true, .ms = around(700)}};
        interval.disk_bytes[at(Cause::app_flush)] = static_cast<std::uint64_t>(around(9.0 * mib));
        interval.senders = {{commit_, static_cast<double>(interval.disk_bytes[Cause::app_flush])}};
        for (std::size_t cause = 0; sample_.busy && cause < cause_count; ++cause) {
            interval.blame.push_back({.origin = share(Origin{static_cast<Cause>(cause)}), .ms = around(20)});
            const double bytes = std::round(around(2.0 * mib));
            interval.disk_bytes[cause] += static_cast<std::uint64_t>(bytes);
            if (cause < 4) interval.senders.push_back({interval.blame.back().origin, bytes});
        }
        interval.dirty = {.dirty = static_cast<std::uint64_t>(around(8.0 * mib * ((of_minute + 10) % 60))),
                          .background_threshold = 450 * mib,
                          .threshold = 900 * mib};
        if (interval.spike) add_stall(interval, of_minute == 30 ? checkpoint_ : writeback_);
        for (const Part& part : interval.blame) interval.waited_ms += part.ms;
    }

    void add_stall(Interval& interval, const OriginRef& origin) {
        const double ms = around(origin == writeback_ ? 880 : 500);
        const Part part{.origin = origin, .ms = ms, .bytes = 412 * mib};
        interval.blame.insert(interval.blame.begin(), {.origin = origin, .ms = 4 * ms});
        interval.disk_bytes[at(origin->cause)] += 90 * mib;
        interval.senders.insert(interval.senders.begin(), {origin, 90 * mib});
        interval.heat[16] += 4;
        interval.sync_ms.max = interval.longest_stall_ms = interval.felt_stall_ms = ms;
        interval.culprit = part;
        interval.culprit_share = interval.culprit_alone_share = 0.94;
        report_.incidents.push_back({interval.start_s,
                                     interval.end_s,
                                     ms,
                                     true,
                                     {part},
                                     {{site_, ms}, {queued_, ms, site_, "Lock:tuple"}},
                                     {advice_}});
        ++report_.incident_count;
        report_.stalled_ms += ms;
        report_.stalled_by_cause[at(origin->cause)] += ms;
        ++report_.stall_count;
        report_.stalls.push_back(
            {.start_s = interval.start_s + 0.02,
             .duration_ms = ms,
             .site = site_,
             .waits = {{WaitKind::run_queue, ms}},
             .blame = {part},
             .stack = share(Stack{{"io_schedule", "blkdev_issue_flush", "ext4_sync_file"}}),
             .advice = {advice_}});
    }

    void add_totals() {
        for (const OriginRef& origin : {writeback_, checkpoint_}) {
            report_.blame.push_back({.origin = origin, .ms = report_.stalled_by_cause[at(origin->cause)]});
        }
        report_.processes = {
            {.process = backend_, .waited_ms = report_.stalled_ms, .blame = report_.blame},
            {.process = neighbour_, .waited_ms = report_.stalled_ms, .blame = report_.blame}};
        report_.findings = {{.kind = FindingKind::sync_failed,
                             .site = share(Site{neighbour_, 77, CallName::fsync, sample_.name}),
                             .count = 1,
                             .meaning = "A sync failed"}};
        report_.disks = {{.name = "sda", .writes = 1000, .written_bytes = gib}};
        report_.advice = {advice_};
        report_.outcome = RunOutcome::stalled;
        report_.blind_spots = {
            {BlindKind::mount_beneath, "Waits on /srv/" + sample_.name + " are not seen."}};
    }

    Sample sample_;
    Report report_;
    std::mt19937 random_{1};
    ProcessRef backend_ = share(Process{4211, "postgres", "/system.slice/" + sample_.name, "backend"});
    ProcessRef neighbour_ = share(Process{77, sample_.name});
    TaskRef task_ = share(
        Task{78, sample_.name + " io", {sample_.name, sample_.name, sample_.name, "vacuum " + sample_.name}});
    SiteRef site_ = share(Site{backend_, 4211, CallName::fdatasync, "pg_wal/000000010000000A00000031"});
    SiteRef queued_ = share(Site{neighbour_, 78, CallName::lock_wait, "", 0, true, task_});
    OriginRef commit_ = share(Origin{Cause::app_flush, Detail::fdatasync, backend_, site_->path});
    OriginRef checkpoint_ =
        share(Origin{Cause::app_flush, Detail::fsync, share(Process{4207, "postgres", "", "checkpointer"}),
                     "base/5/16397"});
    OriginRef writeback_ = share(Origin{Cause::kernel_writeback, Detail::background, neighbour_, sample_.name,
                                        false, share(Stack{{sample_.name}}), task_});
    Advice advice_{"make " + sample_.name + " flush as it writes", sample_.name + "[77] left 412 MiB dirty"};
};

inline Report sample_report(Sample sample = {}) {
    return SampleBuilder(std::move(sample)).build();
}

}  // namespace wbt
