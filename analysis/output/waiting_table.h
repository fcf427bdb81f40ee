// All waiting by cause, with the clients' apart from that of background work and neighbours.
#pragma once

#include "analysis/output/text_table.h"
#include "analysis/report/report.h"

namespace wbt {

constexpr std::string_view waiting_title =
    "All waiting, summed over tasks (ordinary work too, so not all is harm)";

struct WaitingTable {
    std::vector<Cells> rows;    // the headings, the causes, and the rest
    std::vector<Cause> causes;  // of the rows after the first
};
WaitingTable waiting_table(const Report& report);

}  // namespace wbt
