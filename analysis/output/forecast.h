// The words and the JSON for what was not measured on the server: headroom, estimates, and a twin.
#pragma once

#include "analysis/base/json.h"
#include "analysis/report/report.h"

namespace wbt {

// These are empty when there is nothing to say.
std::string remedy_words(const Report& report, const Incident& incident);
std::string headroom_words(const Report& report, const Incident& incident);
std::string estimate_words(const Incident& incident);

// The incident's members `disk` and `estimates`.
Json forecast_json(const Report& report, const Incident& incident);

// The twin beside the original.
std::string likeness_table(const Likeness& likeness);
Json likeness_json(const Likeness& likeness);

}  // namespace wbt
