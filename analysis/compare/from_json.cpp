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
    return waiting;
}

std::size_t names_in(const RunWaiting& waiting) {
    return waiting.by_cause.size() + waiting.by_kind.size() + waiting.kinds_by_call.size();
}

void add_intervals(const Document& report, Run& run) {
    for (const Document& interval : field(report, "intervals")) {
        const double length_s = std::max(number(interval, "end_s") - number(interval, "start_s"), 0.0);
        run.figures["stalled_seconds"] += field(interval, "spike") == true ? length_s : 0;
        if (!field(interval, "tps").is_null()) run.interval_tps.push_back({number(interval, "tps"), 1});
    }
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
    if (traced) run.waiting = waiting_of(report);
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

Result<Run> run_of(const Document& document, const std::string& file) {
    constexpr const char* accepted = "give the JSON of wbtrace run, record, report or syncbench";
    if (!field(document, "schema").is_number()) return fail(file + " is not wbtrace's JSON", accepted);
    if (number(document, "schema") > json_schema)
        return fail(file + " has a later schema", "use a newer wbtrace");
    Run run{.file = file};
    add_report(document, run);
    add_methods(document, run);
    if (run.figures.empty() && !run.waiting && run.methods.empty())
        return fail(file + " holds no run", accepted);
    if (run.methods.size() > most_names || (run.waiting && names_in(*run.waiting) > most_names)) {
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
