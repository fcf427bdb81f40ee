#include <algorithm>

#include "analysis/output/formats.h"
#include "userspace/syncbench/conclusions.h"
#include "userspace/syncbench/results.h"

namespace wbt::syncbench {
namespace {

Json name_or_null(std::optional<Method> method) {
    return method ? Json(name_of(*method)) : Json(nullptr);
}

Json latency_json(const Histogram& histogram) {
    const Latency latency = supported_latency(histogram);
    return {{"mean", or_null(latency.mean)}, {"stddev", or_null(latency.stddev)},
            {"p50", or_null(latency.p50)},   {"p99", or_null(latency.p99)},
            {"p999", or_null(latency.p999)}, {"max", or_null(latency.max)}};
}

Json timing_json(const Timing& timing) {
    return {{"ops", timing.ops()},
            {"duration_s", timing.seconds},
            {"ops_per_s", timing.ops() > 0 ? Json(timing.ops_per_s()) : Json(nullptr)},
            {"latency_ms", latency_json(timing.latency)}};
}

Json groups_of(const Plan& plan, std::size_t test) {
    Json its_groups = Json::array();
    for (const Section& section : plan.sections) {
        if (std::ranges::count(section.tests, test) > 0) its_groups.push_back(section.group);
    }
    return its_groups;
}

Json row_json(const Row& row, const std::string& path, const Json& its_groups) {
    const Test& test = row.test;
    Json json{{"id", test.id()},
              {"path", path},
              {"groups", its_groups},
              {"name", name_of(test.method)},
              {"writes_per_op", test.writes_per_op},
              {"write_bytes", test.write_bytes},
              {"direct", test.direct},
              {"file_state", name_of(test.file_state)},
              {"committers", test.committers},
              {"files", std::max(test.random_files, 1U)},
              {"unavailable", or_null(row.refusal)}};
    json.update(timing_json(row.total()));
    json["spread_percent"] = or_null(row.spread_percent());
    json["flushes_per_op"] = or_null(row.per_op(&DiskWork::flushes));
    json["fua_writes_per_op"] = or_null(row.per_op(&DiskWork::fua_writes));
    json["journal_commits_per_op"] = or_null(row.per_op(&DiskWork::commits));
    json["device_bytes_per_op"] = or_null(row.per_op(&DiskWork::bytes));
    json["other_flushes"] = row.work ? Json(row.work->other_barriers) : Json(nullptr);
    json["durability"] = name_of(row.verdict.durability);
    json["durability_reason"] = or_null(row.verdict.reason);
    json["repeats"] = list_of(row.repeats, timing_json);
    return json;
}

Json recommendation_json(const Recommendation& advice) {
    return {{"method", name_or_null(advice.method)},
            {"setting", or_null(advice.setting())},
            {"verified", advice.verified},
            {"as_fast", list_of(advice.as_fast, name_or_null)},
            {"text", advice.text}};
}

Json crossover_json(const Crossover& crossover) {
    const Json sizes = list_of(crossover.points, [](const Crossover::Point& point) {
        return Json{{"write_bytes", point.write_bytes}, {"faster", name_or_null(point.faster)}};
    });
    return {
        {"direct", crossover.direct}, {"crosses_at_bytes", or_null(crossover.crosses_at)}, {"sizes", sizes}};
}

Json conclusions_json(const Conclusions& conclusions) {
    Json json;
    json["recommendation"] =
        conclusions.recommendation ? recommendation_json(*conclusions.recommendation) : Json(nullptr);
    json["crossovers"] = list_of(conclusions.crossovers, crossover_json);
    json["warnings"] = conclusions.warnings;
    return json;
}

}  // namespace

std::string render_json(const Results& results) {
    Json document{{"schema", json_schema},
                  {"command", "syncbench"},
                  {"kernel", results.metadata.kernel},
                  {"duration_per_test_s", to_seconds(results.duration_per_test)},
                  {"under_checkpoint", results.under_checkpoint},
                  {"traced", results.untraced_because.empty()},
                  {"complete", results.complete},
                  {"note", limit_of_proof},
                  {"file_systems", file_systems_json(results.metadata)},
                  {"disks", list_of(results.metadata.disks, disk_json)},
                  {"methods", Json::array()}};
    for (std::size_t path = 0; path < results.rows.size(); ++path) {
        document["file_systems"][path].update(conclusions_json(conclude(results, path)));
        for (std::size_t test = 0; test < results.plan.tests.size(); ++test) {
            document["methods"].push_back(row_json(results.rows[path][test],
                                                   results.metadata.file_systems[path].path,
                                                   groups_of(results.plan, test)));
        }
    }
    return dump_json(document) + "\n";
}

}  // namespace wbt::syncbench
