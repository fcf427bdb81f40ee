#include "analysis/compare/read_runs.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "analysis/base/json.h"

namespace wbt::compare {
namespace {

// Unlike the ordered kind it never copies a member, which would recurse as deep as the input nests.
using Document = nlohmann::json;

constexpr double largest_figure = 1e18;
constexpr std::size_t most_names = 2000;

// Null when absent, as unknown values are.
const Document& field(const Document& object, const std::string& key) {
    static const Document absent;
    return object.is_object() && object.contains(key) ? object[key] : absent;
}

// Throws, as the library does for a wrong type.
double checked(const Document& value, const std::string& name) {
    const double number = value.is_number() ? value.get<double>() : -1;
    if (number < 0 || number > largest_figure) throw std::domain_error(name + " is not a number from 0 up");
    return number;
}

double number(const Document& object, const std::string& key) {
    return field(object, key).is_null() ? 0 : checked(object[key], key);
}

std::string text(const Document& object, const std::string& key) {
    const Document& value = field(object, key);
    if (value.is_string()) return value;
    return value.is_null() || value.is_structured() ? "" : value.dump();
}

void add_figure(const Document& object, const std::string& key, const std::string& name, Figures& figures) {
    if (!field(object, key).is_null()) figures[name] = number(object, key);
}

void add_latencies(const Document& owner, const std::string& prefix, Figures& figures) {
    for (const auto& [key, member] : latency_figures)
        add_figure(field(owner, "latency_ms"), key, prefix + key, figures);
}

Distribution histogram_of(const Document& owner) {
    Distribution histogram;
    for (const Document& bucket : field(owner, "histogram")) {
        const Weighted entry{checked(bucket.at(0), "histogram"), checked(bucket.at(1), "histogram")};
        if (entry.weight > 0) histogram.push_back(entry);
    }
    return histogram;
}

Figures waits_of(const Document& owner) {
    Figures waits;
    for (const Document& wait : field(owner, "waits")) waits[text(wait, "kind")] += number(wait, "ms");
    return waits;
}

RunWaiting waiting_of(const Document& report) {
    RunWaiting waiting{number(report, "waited_ms"), number(report, "stalled_ms")};
    for (const auto& cause : field(report, "waited_by_cause").items()) {
        waiting.by_cause[cause.key()] = checked(cause.value(), "waited_by_cause");
    }
    waiting.by_kind = waits_of(report);
    for (const Document& call : field(report, "calls")) {
        const std::string name = text(call, "call");
        if (is_sync_call(enum_named<CallName>(name).value_or(CallName::other)))
            waiting.by_sync_call[name] = number(call, "total_ms");
        waiting.kinds_by_call[name] = waits_of(call);
    }
    waiting.leave_out_cpu(number(field(report, "stalled_by_cause"), "cpu"));
    return waiting;
}

std::size_t names_in(const RunWaiting& waiting) {
    return waiting.by_cause.size() + waiting.by_kind.size() + waiting.kinds_by_call.size();
}

std::optional<double> known_number(const Document& object, const std::string& key) {
    return field(object, key).is_null() ? std::nullopt : std::optional(number(object, key));
}

Latency latency_in(const Document& owner) {
    Latency latency;
    for (const auto& [key, member] : latency_figures)
        latency.*member = known_number(field(owner, "latency_ms"), key);
    return latency;
}

void add_activity(const Document& document, Run& run) {
    const Document& activity = field(document, "activity");
    for (const auto& entry : activity.items()) add_figure(activity, entry.key(), entry.key(), run.activity);
}

void add_intervals(const Document& report, Run& run) {
    std::vector<std::pair<double, Latency>> intervals;
    for (const Document& interval : field(report, "intervals")) {
        const double length_s = std::max(number(interval, "end_s") - number(interval, "start_s"), 0.0);
        run.figures["stalled_seconds"] += field(interval, "spike") == true ? length_s : 0;
        if (!field(interval, "tps").is_null())
            intervals.emplace_back(number(interval, "tps"), latency_in(interval));
    }
    run.add_intervals(intervals);
}

// `machine` is a report's "run", or all of syncbench's document.
void add_facts(const Document& machine, Run& run) {
    for (const char* key : {"kernel", "hostname", "under_checkpoint"}) run.add_fact(key, text(machine, key));
    run.add_fact("wbtrace version", text(machine, "version"));
    for (const Document& system : field(machine, "file_systems")) {
        run.add_fact("file system", text(system, "type"));
        run.add_fact("mount options", text(system, "options"));
        run.add_fact("device", text(system, "source"));
    }
    for (const Document& disk : field(machine, "disks")) {
        run.add_fact("disk", text(disk, "name"));
        for (const std::string key : {"model", "scheduler", "write_cache", "fua", "rotational"})
            run.add_fact("disk " + key, text(disk, key));
    }
    if (!text(machine, "kernel").empty()) run.add_fact("traced", text(machine, "traced"));
    if (field(machine, "traced") == true)
        run.add_fact("stall threshold, ms", text(machine, "slower_than_ms"));
    const Document& settings = field(machine, "settings");
    for (const auto& setting : settings.items())
        run.add_setting(setting.key(), text(settings, setting.key()));
}

void add_report(const Document& report, Run& run) {
    const Document &machine = field(report, "run"), &load = field(report, "load");
    run.duration_s = number(machine, "duration_s");
    const bool traced = field(machine, "traced") == true && run.duration_s > 0;
    if (traced) {
        run.waiting = waiting_of(report);
        run.other_jobs = waiting_of(field(report, "other_jobs"));
        add_activity(report, run);
    }
    if (!field(load, "tps").is_null()) {
        run.transactions = number(load, "transactions");
        run.latency_ms = histogram_of(load);
        add_figure(load, "tps", "tps", run.figures);
        add_latencies(load, "latency_", run.figures);
    } else if (traced) {
        run.latency_ms = histogram_of(field(report, "syncs"));
        add_latencies(field(report, "syncs"), "sync_", run.figures);
    } else {
        return;
    }
    add_intervals(report, run);
    // An excerpt of a log covers less than the time from the load's start.
    if (const double covered_s = number(load, "duration_s"); !traced && covered_s > 0)
        run.duration_s = covered_s;
}

// Paths are matched by their position, since the sides may well have measured different ones.
void add_methods(const Document& document, Run& run) {
    std::map<std::string, int> seen;
    for (const Document& row : field(document, "methods")) {
        RunMethod method{text(row, field(row, "id").is_null() ? "name" : "id")};
        if (const int position = ++seen[method.id]; position > 1)
            method.id += fmt::format(" (path {})", position);
        add_figure(row, "ops_per_s", "ops_per_s", method.figures);
        add_latencies(row, "latency_", method.figures);
        // With dozens of methods, more metrics would bury the table and blunt every test.
        std::erase_if(method.figures, [](const auto& figure) {
            return figure.first != "ops_per_s" && figure.first != "latency_p50" &&
                   figure.first != "latency_p99";
        });
        run.add_fact("durability of " + method.id, text(row, "durability"));
        if (!method.figures.empty()) run.methods.push_back(std::move(method));
    }
}

// What a run of ab measured beside its trace.
Run run_of_trial(const Document& trial, const std::string& file) {
    Run run{.file = file, .written_bytes = number(trial, "written_bytes")};
    if (field(trial, "jobs").size() > most_names) throw std::domain_error("it has too many jobs");
    for (const Document& job : field(trial, "jobs")) {
        run.add_job({.job = text(job, "name"),
                     .direction = text(job, "direction"),
                     .per_s = known_number(job, "ops_per_s"),
                     .bytes_per_s = known_number(job, "bytes_per_s"),
                     .variation = known_number(job, "variation"),
                     .latency = latency_in(job)});
    }
    add_activity(trial, run);
    const Document& facts = field(trial, "facts");
    for (const auto& fact : facts.items()) run.add_fact(fact.key(), text(facts, fact.key()));
    for (const Document& warning : field(trial, "warnings")) run.warnings.push_back(warning);
    return run;
}

Result<Run> run_of(const Document& document, const std::string& file) {
    constexpr const char* accepted = "give the JSON of wbtrace run, record, report or syncbench";
    if (!field(document, "schema").is_number()) return fail(file + " is not wbtrace's JSON", accepted);
    if (number(document, "schema") > json_schema)
        return fail(file + " has a later schema", "use a newer wbtrace");
    if (document.contains("trial")) return run_of_trial(document["trial"], file);
    Run run{.file = file};
    add_report(document, run);
    add_methods(document, run);
    if (run.figures.empty() && !run.waiting && run.methods.empty())
        return fail(file + " holds no run", accepted);
    if (run.methods.size() > most_names || (run.waiting && names_in(*run.waiting) > most_names) ||
        names_in(run.other_jobs) > most_names) {
        return fail(fmt::format("{} has more than {} methods, calls or kinds of waiting", file, most_names));
    }
    const Document& machine = run.methods.empty() ? field(document, "run") : document;
    add_facts(machine, run);
    const Document& load = field(document, "load");
    run.add_doubts({number(load, "failed"), number(machine, "lost_events"),
                    field(load, "interrupted") == true, field(machine, "complete") == false,
                    number(machine, "rested_s") > 0});
    return run;
}

}  // namespace

Result<Run> run_from_json(std::string_view content, const std::string& file) {
    try {
        return run_of(Document::parse(content), file);
    } catch (const Document::parse_error& error) {
        return fail(
            fmt::format("{} is not valid JSON: it breaks off or is damaged at byte {}", file, error.byte),
            "give one whole document a file, with nothing else printed into it");
    } catch (const Document::exception& error) {
        return fail(fmt::format("{} is damaged: {}", file, error.what()));
    } catch (const std::domain_error& error) {
        return fail(fmt::format("{} is damaged: {}", file, error.what()));
    }
}

}  // namespace wbt::compare
