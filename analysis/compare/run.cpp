#include <fmt/core.h>

#include "analysis/base/json.h"
#include "analysis/base/scanner.h"
#include "analysis/base/text.h"
#include "analysis/compare/read_runs.h"
#include "analysis/stats/welch.h"

namespace wbt::compare {
namespace {

Figures figures_of(const std::vector<WaitShare>& waits) {
    Figures figures;
    for (const WaitShare& wait : waits) figures[name_of(wait.kind)] = rounded(wait.ms);
    return figures;
}

// Of a Report, or its OtherJobs.
RunWaiting waiting_of(const auto& report) {
    RunWaiting waiting{rounded(report.waited_ms), rounded(report.stalled_ms), {}, figures_of(report.waits)};
    for (std::size_t cause = 0; cause < cause_count; ++cause)
        waiting.by_cause[names_of(Cause{})[cause]] = rounded(report.waited_by_cause[cause]);
    for (const CallTotals& call : report.calls) {
        if (is_sync_call(call.call)) waiting.by_sync_call[name_of(call.call)] = rounded(call.latency.sum_ms);
        waiting.kinds_by_call[name_of(call.call)] = figures_of(call.waits);
    }
    waiting.leave_out_cpu(rounded(report.stalled_by_cause[Cause::cpu]));
    return waiting;
}

void add_latencies(const std::string& prefix, const Latency& latency, const Histogram& histogram, Run& run) {
    for (const auto& [name, figure] : latency_figures) {
        if (latency.*figure) run.figures[prefix + name] = rounded(*(latency.*figure));
    }
    for (const Histogram::Bucket& bucket : histogram.buckets)
        run.latency_ms.push_back(
            {rounded(Histogram::middle_ms(bucket.index), 1e6), static_cast<double>(bucket.count)});
}

void add_facts(const Metadata& metadata, Run& run) {
    run.add_fact("kernel", metadata.kernel);
    run.add_fact("hostname", metadata.hostname);
    run.add_fact("wbtrace version", metadata.version);
    if (!metadata.kernel.empty()) run.add_fact("traced", fmt::format("{}", metadata.traced));
    if (metadata.traced)
        run.add_fact("stall threshold, ms", fmt::format("{:#}", to_ms(metadata.slower_than)));
    for (const FileSystem& system : metadata.file_systems) {
        run.add_fact("file system", system.type);
        run.add_fact("mount options", system.options);
        run.add_fact("device", system.source);
    }
    for (const Disk& disk : metadata.disks) {
        run.add_fact("disk", disk.name);
        run.add_fact("disk model", disk.model);
        run.add_fact("disk scheduler", disk.scheduler);
        run.add_fact("disk write_cache", fmt::format("{}", disk.write_cache));
        run.add_fact("disk fua", fmt::format("{}", disk.fua));
        run.add_fact("disk rotational", fmt::format("{}", disk.rotational));
    }
    for (const auto& [name, value] : shown_settings(metadata)) run.add_setting(name, value);
}

}  // namespace

void RunWaiting::leave_out_cpu(double ms_in_stalls) {
    const auto cpu = by_cause.extract(name_of(Cause::cpu));
    total = std::max(total - (cpu ? cpu.mapped() : 0), 0.0);
    in_stalls = std::max(in_stalls - ms_in_stalls, 0.0);
    for (const WaitKind kind : {WaitKind::running, WaitKind::run_queue}) by_kind.erase(name_of(kind));
}

void RunWaiting::subtract(const RunWaiting& part) {
    const auto lessen = [](double& whole, double less) { whole = rounded(std::max(whole - less, 0.0)); };
    const auto lessen_each = [&](Figures& wholes, const Figures& parts) {
        for (const auto& [name, ms] : parts) lessen(wholes[name], ms);
    };
    lessen(total, part.total);
    lessen(in_stalls, part.in_stalls);
    lessen_each(by_cause, part.by_cause);
    lessen_each(by_kind, part.by_kind);
    lessen_each(by_sync_call, part.by_sync_call);
    for (const auto& [call, kinds] : part.kinds_by_call) lessen_each(kinds_by_call[call], kinds);
}

bool Run::has_load() const {
    return !figures.empty() || !methods.empty() || std::ranges::any_of(own_metrics, [](const auto& own) {
        return own.second.higher_is_better.has_value();
    });
}

void Run::add_job(const JobResult& job) {
    RunMethod method{
        valid_utf8(job.job.empty() ? job.direction : job.job + "." + job.direction), {}, true, job.is_paced};
    if (job.bytes_per_s) method.figures["bandwidth"] = *job.bytes_per_s / mib;
    if (job.per_s) method.figures["iops"] = *job.per_s;
    if (job.variation) method.figures["variation"] = 100 * *job.variation;
    for (const auto& [name, figure] : latency_figures) {
        if (job.latency.*figure && figure != &Latency::stddev)
            method.figures[std::string("latency_") + name] = *(job.latency.*figure);
    }
    methods.push_back(std::move(method));
}

void Run::add_intervals(const std::vector<std::pair<double, Latency>>& intervals) {
    std::vector<double> rates;
    for (const auto& [tps, latency] : intervals) {
        rates.push_back(tps);
        interval_tps.push_back({tps, 1});
    }
    if (const auto variation = variation_of(rates)) figures["variation"] = 100 * *variation;
    // sysbench gives a percentile for each interval, and no percentile of the whole follows from those.
    for (const auto& [name, figure] : latency_figures) {
        double sum = 0, count = 0;
        for (const auto& [tps, latency] : intervals) {
            if (latency.*figure) sum += rounded(*(latency.*figure)), ++count;
        }
        if (count > 0 && name[0] == 'p' && !figures.contains(std::string("latency_") + name))
            figures[std::string("interval_") + name] = sum / count;
    }
}

void Run::add_doubts(const Doubts& doubts) {
    if (doubts.failed > 0) warnings.push_back(fmt::format("{:.0f} transactions failed", doubts.failed));
    if (doubts.interrupted) warnings.emplace_back("the run was interrupted");
    if (doubts.incomplete) warnings.emplace_back("the run is cut short or damaged");
    if (doubts.rested) warnings.emplace_back("watch rested in part of it, so its waiting is understated");
    if (doubts.lost_events > 0)
        warnings.push_back(
            fmt::format("{:.0f} events were lost, so its waiting is understated", doubts.lost_events));
}

void Run::add_fact(const std::string& name, const std::string& value) {
    if (value.empty()) return;
    std::string& fact = facts[name];
    fact += (fact.empty() ? "" : " + ") + valid_utf8(value);
}

void Run::add_setting(const std::string& name, const std::string& value) {
    if (name == "load.rate") is_paced = Scanner(value).number() > 0;
    // Each run has its own of these, and they change nothing.
    if (!lists("load.seed load.comm logs.checkpoints", name) && !contains(name, ".link."))
        add_fact(name, value);
}

Result<Run> run_of_report(const Report& report, const std::string& file) {
    const std::optional<LoadTotals>& load = report.load;
    Run run{file, rounded(report.duration_s, 1e6)};
    if (report.metadata.traced && run.duration_s > 0) {
        run.waiting = waiting_of(report);
        run.other_jobs = waiting_of(report.other_jobs);
        for (const auto& [name, value] : report.activity) run.activity[name] = rounded(value);
    } else if (!load) {
        return fail(file + " holds no run", "give a trace that has a load or the kernel's events");
    } else if (load->duration_s > 0) {
        // An excerpt of a log covers less than the time from the load's start.
        run.duration_s = rounded(load->duration_s, 1e6);
    }
    if (load) {
        run.transactions = std::round(load->transactions);
        run.figures["tps"] = rounded(load->tps);
        add_latencies("latency_", load->latency, load->histogram, run);
    } else {
        add_latencies("sync_", latency_of(report.syncs), report.syncs, run);
    }
    std::vector<std::pair<double, Latency>> intervals;
    for (const Interval& interval : report.intervals) {
        run.figures["stalled_seconds"] +=
            interval.spike ? rounded(interval.end_s, 1e6) - rounded(interval.start_s, 1e6) : 0;
        if (interval.tps()) intervals.emplace_back(rounded(*interval.tps()), interval.load->latency);
    }
    run.add_intervals(intervals);
    add_facts(report.metadata, run);
    run.add_doubts({load ? static_cast<double>(load->failed) : 0, static_cast<double>(report.lost_events),
                    false, !report.complete, report.rested_s > 0});
    return run;
}

}  // namespace wbt::compare
