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
    return compare::compare_runs(std::move(before), std::move(after), options.verdict.margin_percent);
}

}  // namespace

void declare_compare(Command& command) {
    const auto options = std::make_shared<CompareOptions>();
    command.list(
        "--before", "FILE", options->before,
        "The baseline's runs: traces, pgbench output, or the JSON of run, record, report or syncbench");
    command.list("--after", "FILE", options->after, "The runs with the change");
    declare_comparing_options(command, options->verdict);
    command.footer(
        "Each run is one sample, so a verdict takes several a side.\n\n"
        "Example:\n"
        "  wbtrace compare --before old-*.txt --after new-*.txt");
    command.on_run([options] { return deliver_comparison(compare_files(*options), options->verdict); });
}

}  // namespace wbt
