#include <fmt/core.h>
#include <sys/stat.h>

#include <map>
#include <memory>

#include "analysis/compare/read_runs.h"
#include "userspace/cli/comparing.h"
#include "userspace/cli/console.h"
#include "userspace/cli/result_file.h"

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

// A pattern like *.txt easily takes in the other side's files. Links and other spellings count too.
std::vector<std::string> warnings_of_repeats(const CompareOptions& options) {
    std::vector<std::string> warnings;
    std::map<std::pair<dev_t, ino_t>, const std::vector<std::string>*> sides;
    for (const auto* side : {&options.before, &options.after}) {
        for (const std::string& file : *side) {
            struct stat facts {};
            if (stat(file.c_str(), &facts) != 0) continue;
            const auto [first, is_new] = sides.try_emplace({facts.st_dev, facts.st_ino}, side);
            if (is_new) continue;
            warnings.push_back(
                first->second == side
                    ? file + " is given twice, which makes the runs seem steadier than they are"
                    : file + " is on both sides, which makes them seem more alike than they are");
        }
    }
    return warnings;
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
    WBT_TRY(comparison, compare::compare_runs(std::move(before), std::move(after), options.verdict.terms));
    for (const std::string& warning : warnings_of_repeats(options)) {
        print_note("warning: " + warning);
        comparison.warnings.push_back(warning);
    }
    return comparison;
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
    declare_result_file(command, options->verdict.output);
    command.footer(
        "Each run is one sample, so a verdict takes several a side.\n\n"
        "Example:\n"
        "  wbtrace compare --before old-*.txt --after new-*.txt");
    command.on_run([options] { return deliver_comparison(compare_files(*options), options->verdict); });
}

}  // namespace wbt
