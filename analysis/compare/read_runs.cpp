#include "analysis/compare/read_runs.h"

#include <fmt/core.h>

#include <array>
#include <filesystem>
#include <fstream>

#include "analysis/base/scanner.h"
#include "analysis/base/text.h"
#include "analysis/compare/metrics.h"
#include "analysis/import/alignment.h"
#include "analysis/report/builder.h"

namespace wbt::compare {
namespace {

// Of JSON, and of what comes through a pipe. Traces and logs in files are streamed.
constexpr std::size_t largest_in_memory = 512 * mib;
constexpr std::size_t block_size = 64 * kib;
constexpr std::size_t most_jobs = 500;

Result<Run> run_of_samples(const LoadRun& load, const std::string& file) {
    WBT_TRY(timeline, place_logs({.runs = {load}}, {}, nullptr));
    ReportBuilder builder(timeline.metadata, {});
    for (const LoadSample& sample : timeline.load->samples) builder.add(sample);
    return run_of_report(builder.finish(), file);
}

// The summary covers the whole run, which progress lines may not.
void add_summary(const LoadSummary& summary, Run& run) {
    if (summary.tps) run.figures["tps"] = *summary.tps;
    for (const auto& [name, figure] : latency_figures) {
        if (const auto ms = summary.latency.*figure)
            run.figures[std::string(summary.times_syncs ? "sync_" : "latency_") + name] = *ms;
    }
    for (const char* percentile : {"p50", "p95", "p99"}) {
        if (run.figures.contains(std::string("latency_") + percentile))
            run.figures.erase(std::string("interval_") + percentile);
    }
    run.transactions = summary.transactions.value_or(run.transactions);
    run.written_bytes = summary.written_bytes.value_or(0);
    run.is_paced = summary.is_paced;
    if (run.warnings.empty()) run.add_doubts({.failed = summary.failed.value_or(0)});
    for (const auto& [key, value] : summary.settings) run.facts["pgbench." + key] = value;
}

// fio's groups run one after another. Under other names they are other jobs, and no repeats.
bool continues(const LoadRun& load, const Run& run) {
    Run later;
    for (const JobResult& job : load.jobs) later.add_job(job);
    return load.summary && load.summary->is_later_group &&
           std::ranges::find_first_of(later.methods, run.methods, {}, &RunMethod::id, &RunMethod::id) ==
               later.methods.end();
}

void add_group(const LoadSummary& summary, Run& run) {
    const double tps = figure_or_zero(run.figures, "tps");
    const double duration_s = (tps > 0 ? run.transactions / tps : 0) + summary.duration_s.value_or(0);
    run.transactions += summary.transactions.value_or(0);
    run.figures.clear();
    if (duration_s > 0) run.figures["tps"] = run.transactions / duration_s;
    run.written_bytes += summary.written_bytes.value_or(0);
    run.is_paced &= summary.is_paced;
}

Result<std::vector<Run>> runs_of_logs(const Result<Logs>& logs, const std::string& path) {
    WBT_CHECK(logs);
    std::vector<Run> runs;
    for (const LoadRun& load : logs->runs) {
        if (load.kind == LoadKind::fio_windows) continue;
        if (!runs.empty() && continues(load, runs.back())) {
            add_group(*load.summary, runs.back());
        } else {
            WBT_TRY(run, load.samples.empty() ? Run() : run_of_samples(load, path));
            if (load.summary) add_summary(*load.summary, run);
            run.is_paced |= !load.samples.empty() && load.samples.back().lag_ms;
            runs.push_back(std::move(run));
        }
        if (runs.back().methods.size() + load.jobs.size() > most_jobs)
            return fail(fmt::format("{} has more than {} jobs", path, most_jobs),
                        "use fio's group_reporting");
        for (const JobResult& job : load.jobs) runs.back().add_job(job);
    }
    for (const SyncTable& table : logs->sync_tables) {
        Run& run = runs.emplace_back();
        for (const auto& [id, per_s] : table.per_s) run.methods.push_back({id, {{"ops_per_s", per_s}}});
    }
    runs.resize(std::max(runs.size(), logs->own_metrics.size()));
    for (std::size_t at = 0; at < runs.size(); ++at) {
        runs[at].file = runs.size() > 1 ? fmt::format("{} (run {})", path, at + 1) : path;
        if (at < logs->own_metrics.size()) runs[at].own_metrics = logs->own_metrics[at];
    }
    if (runs.empty() && !logs->server_logs.empty())
        return fail(path + " is a server's log, which holds no run", "wbtrace report --with " + path);
    if (runs.empty()) {
        return fail(path + " holds no run with a throughput",
                    "give a benchmark's output, a trace or wbtrace's JSON");
    }
    // A comparison keeps fio's jobs apart.
    std::ranges::copy_if(logs->warnings, std::back_inserter(runs[0].warnings),
                         [](const std::string& warning) { return warning != joined_jobs_warning; });
    return runs;
}

Result<void> read_up_to(std::size_t size, std::ifstream& file, const std::string& path, std::string& text) {
    std::string block(block_size, '\0');
    while (file && text.size() < size) text.append(block, 0, file.read(block.data(), block_size).gcount());
    if (file.bad()) return fail_errno(errno, "cannot read " + path);
    return {};
}

bool looks_like_json(std::string_view start) {
    if (start.starts_with("\xef\xbb\xbf")) start.remove_prefix(3);
    return trim(start).starts_with('{');
}

}  // namespace

Result<std::vector<Run>> read_runs(const std::string& path, const VictimFilter& victims) {
    std::error_code error;
    const std::string source = path == "-" ? "/dev/stdin" : path;
    if (std::filesystem::is_directory(source, error)) {
        return fail(path + " is a directory", "name the files in it, with a pattern such as before-*.wbt");
    }
    std::ifstream file(source, std::ios::binary);
    if (!file) return fail_errno(errno, "cannot open " + path);
    const bool can_reopen = std::filesystem::is_regular_file(source, error);
    std::string text;
    WBT_CHECK(read_up_to(block_size, file, path, text));
    if (looks_like_trace(text)) {
        if (!can_reopen) return fail(path + " is a trace in a pipe", "save it to a file");
        WBT_TRY(report, report_of_trace(source, {.victims = victims}));
        WBT_TRY(run, run_of_report(report, path));
        return std::vector{std::move(run)};
    }
    const bool is_json = looks_like_json(text);
    if (can_reopen && !is_json) return runs_of_logs(read_logs({path}), path);

    WBT_CHECK(read_up_to(largest_in_memory, file, path, text));
    if (file) {
        return fail(fmt::format("{} is larger than {}", path, format_bytes(largest_in_memory)),
                    "give the trace or the log as a file");
    }
    if (!is_json) return runs_of_logs(parse_log(text, path), path);
    if (!contains(text, "\"schema\"")) {
        if (const auto logs = parse_log(text, path)) return runs_of_logs(logs, path);
    }
    WBT_TRY(run, run_from_json(text, path));
    return std::vector{std::move(run)};
}

Run joined(Run traced, Run load) {
    // Beside a load, the sync calls' latency is that of whoever made some.
    if (load.has_load())
        std::erase_if(traced.figures, [](const auto& figure) { return figure.first.starts_with("sync_"); });
    const auto keep = [](auto& kept, auto& other, bool is_missing) {
        if (is_missing) kept = std::move(other);
    };
    const bool lacks_load = !load.figures.contains("tps");
    keep(load.transactions, traced.transactions, lacks_load);
    keep(load.is_paced, traced.is_paced, lacks_load);
    keep(load.latency_ms, traced.latency_ms,
         load.latency_ms.empty() && (lacks_load || traced.figures.contains("tps")));
    keep(load.interval_tps, traced.interval_tps, load.interval_tps.empty());
    keep(load.written_bytes, traced.written_bytes, load.written_bytes == 0);
    keep(load.duration_s, traced.duration_s, traced.duration_s > 0);
    keep(load.other_jobs, traced.other_jobs, traced.waiting.has_value());
    keep(load.waiting, traced.waiting, traced.waiting.has_value());
    load.file = traced.file;
    load.figures.merge(traced.figures);
    load.activity.merge(traced.activity);
    load.own_metrics.merge(traced.own_metrics);
    load.facts.merge(traced.facts);
    load.methods.insert(load.methods.begin(), traced.methods.begin(), traced.methods.end());
    load.warnings.insert(load.warnings.end(), traced.warnings.begin(), traced.warnings.end());
    return load;
}

}  // namespace wbt::compare
