// How the formats put what the servers' logs say.
#pragma once

#include "analysis/base/json.h"
#include "analysis/report/notices.h"

namespace wbt {

// A line for each kind of notice in it.
std::vector<std::string> log_lines(const Incident& incident);

// The kinds of notice of which the incidents that are shown do not tell everything.
std::vector<LogNotice> kinds_beyond(const Report& report, const std::vector<const Incident*>& shown);

Json notices_json(const std::vector<LogNotice>& notices);

}  // namespace wbt
