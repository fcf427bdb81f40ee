#include "analysis/output/waiting_table.h"

#include <fmt/core.h>

#include "analysis/report/words.h"

namespace wbt {

WaitingTable waiting_table(const Report& report) {
    constexpr double least_share = 0.03;
    const OtherJobs& others = report.other_jobs;
    const double clients_ms = report.waited_ms - others.waited_ms;
    WaitingTable table{{others.waited_ms > 0 ? Cells{"", "clients", "other tasks"} : Cells{"", "all tasks"}}};
    const auto add = [&](std::string_view label, double all_ms, double others_ms) {
        const auto cell = [](double ms, double whole_ms) {
            // A difference of two sums is seldom quite 0.
            if (ms < 0.001) ms = 0;
            return fmt::format("{} {:>4}", format_ms(ms), percent_words(ms, whole_ms));
        };
        table.rows.push_back({std::string(label), cell(all_ms - others_ms, clients_ms)});
        if (others.waited_ms > 0) table.rows.back().push_back(cell(others_ms, others.waited_ms));
    };
    double rest_ms = 0, others_rest_ms = 0;
    for (const Cause cause : shown_causes) {
        const double all_ms = report.waited_by_cause[cause], others_ms = others.waited_by_cause[cause];
        if (cause == Cause::kernel_writeback || cause == Cause::app_flush ||
            all_ms - others_ms > least_share * clients_ms + 0.001 ||
            others_ms > least_share * others.waited_ms) {
            add(label_of(cause), all_ms, others_ms);
            table.causes.push_back(cause);
        } else {
            rest_ms += all_ms, others_rest_ms += others_ms;
        }
    }
    add("the rest", rest_ms, others_rest_ms);
    return table;
}

}  // namespace wbt
