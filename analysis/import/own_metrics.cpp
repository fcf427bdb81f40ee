#include <fmt/core.h>

#include "analysis/base/text.h"
#include "analysis/import/summaries.h"

namespace wbt {

bool OwnMetricReader::read(std::string_view line, const std::string& file) {
    constexpr std::string_view label = "metric:";
    constexpr std::size_t most_metrics = 200, most_letters = 200;
    if (to_lower(line.substr(0, label.size())) != label) return false;
    std::string text(line.substr(label.size(), most_letters));
    std::ranges::replace_if(
        text, [](char letter) { return letter == '\t' || letter == '='; }, ' ');
    std::vector<std::string_view> words = split(text, ' ');
    OwnMetric metric;
    if (const std::string last = words.size() > 2 ? to_lower(words.back()) : "";
        lists("higher lower", last)) {
        metric.higher_is_better = last == "higher";
        words.pop_back();
    }
    const auto value = words.size() > 1 ? number_in<double>(words[1]) : std::nullopt;
    if (!(value >= 0 && value < 1e18) || words.size() > 3 || line.size() > most_letters) {
        complaint_ = fmt::format(
            "{}: '{}' is left out: it is not 'metric: NAME VALUE [UNIT] [higher|lower]' with a value from 0 "
            "up",
            file, line.substr(0, most_letters));
        return true;
    }
    metric.value = *value;
    if (words.size() == 3) metric.unit = valid_utf8(words[2]);
    const std::string name = valid_utf8(words[0]);
    if (runs_.empty() || runs_.back().contains(name)) runs_.emplace_back();
    if (runs_.back().size() < most_metrics) {
        runs_.back()[name] = metric;
    } else {
        complaint_ = fmt::format("{}: only the first {} metrics of a run count", file, most_metrics);
    }
    return true;
}

void OwnMetricReader::finish(Logs& logs) {
    logs.own_metrics = std::move(runs_);
    if (!complaint_.empty()) logs.warnings.push_back(complaint_);
}

}  // namespace wbt
