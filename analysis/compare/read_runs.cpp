#include "analysis/compare/read_runs.h"

#include <fmt/core.h>

#include <array>
#include <filesystem>
#include <fstream>

#include "analysis/base/scanner.h"
#include "analysis/base/text.h"
#include "analysis/import/alignment.h"
#include "analysis/report/builder.h"

namespace wbt::compare {
namespace {

// Of JSON, and of what comes through a pipe. Traces and logs in files are streamed.
constexpr std::size_t largest_in_memory = 512 * mib;
constexpr std::size_t block_size = 64 * kib;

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
    run.transactions = summary.transactions.value_or(run.transactions);
    if (run.warnings.empty()) run.add_doubts({.failed = summary.failed.value_or(0)});
    for (const auto& [key, value] : summary.settings) run.facts["pgbench." + key] = value;
}

Result<std::vector<Run>> runs_of_logs(const Result<Logs>& logs, const std::string& path) {
    WBT_CHECK(logs);
    std::vector<Run> runs;
    for (const LoadRun& load : logs->runs) {
        if (load.kind == LoadKind::fio_windows) continue;
        Run& run = runs.emplace_back();
        if (!load.samples.empty()) {
            WBT_TRY(sampled, run_of_samples(load, path));
            run = std::move(sampled);
        }
        run.file = logs->runs.size() > 1 ? fmt::format("{} (run {})", path, runs.size()) : path;
        if (load.summary) add_summary(*load.summary, run);
    }
    for (const SyncTable& table : logs->sync_tables) {
        Run& run = runs.emplace_back();
        run.file = logs->sync_tables.size() > 1 ? fmt::format("{} (run {})", path, runs.size()) : path;
        for (const auto& [id, per_s] : table.per_s) run.methods.push_back({id, {{"ops_per_s", per_s}}});
    }
    if (runs.empty() && !logs->server_logs.empty())
        return fail(path + " is a server's log, which holds no run", "wbtrace report --with " + path);
    if (runs.empty()) {
        return fail(path + " holds no run with a throughput",
                    "give a benchmark's output, a trace or wbtrace's JSON");
    }
    runs[0].warnings.insert(runs[0].warnings.end(), logs->warnings.begin(), logs->warnings.end());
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

Result<std::vector<Run>> read_runs(const std::string& path) {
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
        WBT_TRY(report, report_of_trace(source));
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

Run with_load(Run traced, Run load) {
    // The recorder may have read the load's progress lines, where `load` has only its summary.
    if (traced.figures.contains("tps")) load.figures.merge(traced.figures);
    load.file = traced.file;
    load.waiting = std::move(traced.waiting);
    load.duration_s = traced.duration_s;
    load.facts.merge(traced.facts);
    load.warnings.insert(load.warnings.end(), traced.warnings.begin(), traced.warnings.end());
    return load;
}

}  // namespace wbt::compare
