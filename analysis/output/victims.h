// The words for who was held up in an incident.
#pragma once

#include "analysis/report/words.h"

namespace wbt {

// "31 sessions on database shop, dd[4211]"; empty when no task was seen to wait.
std::string held_up_words(const Incident& incident);

// The largest groups of them: "30 backends waited for Lock:tuple, behind backend[4211]".
std::vector<std::string> queue_lines(const Metadata& metadata, const Incident& incident);

// Why an incident has no culprit.
std::string no_culprit_words(const Incident& incident);

}  // namespace wbt
