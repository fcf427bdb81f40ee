#include "analysis/base/json.h"

#include "analysis/output/comparison/formats.h"
#include "analysis/output/comparison/pieces.h"

namespace wbt::compare {
namespace {

Json metric_json(const Metric& metric) {
    const Judgement& judgement = metric.judgement;
    const auto& range = judgement.interval;
    const Json interval = range ? Json{{"low", range->low}, {"high", range->high}} : Json();
    return {{"name", metric.name},
            {"unit", metric.unit},
            {"primary", metric.primary},
            {"higher_is_better", metric.samples.higher_is_better},
            {"neutral", metric.is_neutral},
            {"paired", metric.samples.paired},
            {"before", judgement.before},
            {"after", judgement.after},
            {"change_percent", or_null(judgement.change_percent)},
            {"verdict", name_of(judgement.verdict)},
            {"interval_percent", judgement.by_ratio ? interval : Json()},
            {"interval_difference", judgement.by_ratio ? Json() : interval},
            {"confidence", 1 - judgement.alpha},
            {"p_value", or_null(judgement.p_value)},
            {"runs_needed", or_null(judgement.runs_needed)},
            {"before_values", metric.samples.before},
            {"after_values", metric.samples.after}};
}

Json side_json(const std::vector<Run>& runs) {
    return {{"runs", runs.size()}, {"files", list_of(runs, std::mem_fn(&Run::file))}};
}

Json reason_json(const Reason& reason) {
    return {{"cause", or_null(reason.cause)}, {"wait_kind", or_null(reason.wait_kind)},
            {"call", or_null(reason.call)},   {"certain", reason.certain},
            {"sentence", reason.sentence},    {"mechanism", reason.mechanism}};
}

Json document_of(const Comparison& comparison) {
    const Json differences = list_of(comparison.differences, [](const Difference& one) {
        return Json{{"name", one.name}, {"before", one.before}, {"after", one.after}};
    });
    Json document{{"schema", json_schema},
                  {"verdict", name_of(comparison.verdict)},
                  {"summary", headline(comparison)},
                  {"reason", comparison.reason ? reason_json(*comparison.reason) : Json()},
                  {"runs_needed", or_null(comparison.runs_needed)},
                  {"margin_percent", comparison.terms.margin_percent},
                  {"setup", or_null(comparison.setup)},
                  {"before", side_json(comparison.before)},
                  {"after", side_json(comparison.after)},
                  {"metrics", list_of(comparison.metrics, metric_json)},
                  {"differences", differences},
                  {"warnings", comparison.warnings}};
    if (!comparison.step.empty()) document["step"] = comparison.step;
    if (!comparison.steps.empty()) document["steps"] = list_of(comparison.steps, document_of);
    return document;
}

}  // namespace

std::string comparison_json(const Comparison& comparison) {
    return dump_json(document_of(comparison)) + "\n";
}

}  // namespace wbt::compare
