// How the formats put what the servers' logs say.
#pragma once

#include "analysis/base/json.h"
#include "analysis/report/notices.h"

namespace wbt {

// "2025-03-04 10:15:42 UTC", or without the zone where the log names none; empty when there is no date.
std::string date_words(const Report& report, double time_s);

// In ISO 8601, likewise.
std::string iso_start_of(const Report& report, const Incident& incident);

// A line for each kind of notice in it.
std::vector<std::string> log_lines(const Incident& incident);

// The kinds of notice of which the incidents that are shown do not tell everything.
std::vector<LogNotice> kinds_beyond(const Report& report, const std::vector<const Incident*>& shown);

Json notices_json(const std::vector<LogNotice>& notices);

}  // namespace wbt
