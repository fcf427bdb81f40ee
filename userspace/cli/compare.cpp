#include <fmt/core.h>

#include <memory>

#include "analysis/compare/read_runs.h"
#include "userspace/cli/comparing.h"

namespace wbt {
namespace {

struct CompareOptions {
    std::vector<std::string> before, after;
    ComparingOptions verdict;
};

Result<std::vector<compare::Run>> read_side(const std::vector<std::string>& files) {
    std::vector<compare::Run> side;
    for (const std::string& file : files) {
        WBT_TRY(runs, compare::read_runs(file));
        std::ranges::move(runs, std::back_inserter(side));
    }
    return side;
}

Result<compare::Comparison> compare_files(const CompareOptions& options) {
    if (options.before.empty() || options.after.empty()) {
        return fail_usage("compare needs files for both sides",
                          "wbtrace compare --before FILE... --after FILE...");
    }
    WBT_TRY(before, read_side(options.before));
    WBT_TRY(after, read_side(options.after));
    if (options.verdict.terms.paired && before.size() != after.size()) {
        return fail_usage(fmt::format("--paired needs as many runs on each side, not {} and {}",
                                      before.size(), after.size()));
    }
    return compare::compare_runs(std::move(before), std::move(after), options.verdict.terms);
}

}  // namespace

void declare_compare(Command& command) {
    const auto options = std::make_shared<CompareOptions>();
    command.list("--before", "FILE", options->before,
                 "The baseline's runs: traces, the output of pgbench, fio or sysbench, or the JSON of run, "
                 "record, report or syncbench");
    command.list("--after", "FILE", options->after, "The runs with the change");
    command.flag("--paired", options->verdict.terms.paired,
                 "The sides' first runs were made in one round, their second runs in the next, and so on");
    declare_comparing_options(command, options->verdict);
    command.footer(
        "Each run is one sample, so a verdict takes several a side.\n\n"
        "Example:\n"
        "  wbtrace compare --before old-*.txt --after new-*.txt");
    command.on_run([options] { return deliver_comparison(compare_files(*options), options->verdict); });
}

}  // namespace wbt
