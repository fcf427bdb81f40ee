#include "userspace/cli/comparing.h"

#include "analysis/base/text.h"
#include "analysis/output/comparison/formats.h"
#include "userspace/cli/console.h"
#include "userspace/cli/result_file.h"
#include "userspace/sys/signals.h"

namespace wbt {
namespace {

// git bisect run skips a commit on 125, and gives up on 128 and above.
constexpr int status_untestable = 125;
constexpr int status_of_signals = 128;

std::string render(const compare::Comparison& comparison, const std::string& format) {
    if (format == "json") return compare::comparison_json(comparison);
    if (format == "html") return compare::comparison_html(comparison);
    return format == "markdown" ? compare::comparison_markdown(comparison)
                                : compare::comparison_text(comparison);
}

Result<void> write_comparison(const Result<compare::Comparison>& comparison,
                              const ComparingOptions& options) {
    WBT_CHECK(comparison);
    WBT_TRY(file, ResultFile::open(options.output));
    return file.finish(render(*comparison, options.format), options.format);
}

}  // namespace

void declare_comparing_options(Command& command, ComparingOptions& options) {
    command.choice("--format", {"text", "markdown", "json", "html"}, options.format,
                   "Form of the result (default: text, within 72 columns)");
    const auto store_margin = [&options](std::string word) -> Result<void> {
        if (word.ends_with('%')) word.pop_back();
        WBT_TRY(percent, Command::parse_real(word, 0.1, 90));
        options.terms.margin_percent = percent;
        return {};
    };
    command.custom("--margin", "PERCENT", store_margin, "A change within this is equivalent (default: 5)");
    const auto store_primary = [&options](const std::string& words) -> Result<void> {
        for (const std::string_view word : split(words, ',')) options.terms.primary.emplace_back(trim(word));
        return {};
    };
    command.each("--primary", "METRIC", store_primary,
                 "A metric that decides the verdict, by its name in the JSON; may be repeated, hold a *, or "
                 "end in :higher or :lower");
    command.choice("--fail-on", {"worse"}, options.fail_on,
                   "Exit with 1 for worse, and 125 for inconclusive or a failure, as git bisect run expects");
}

Result<int> deliver_comparison(const Result<compare::Comparison>& comparison,
                               const ComparingOptions& options) {
    const Result<void> printed = write_comparison(comparison, options);
    if (!printed) {
        if (options.fail_on.empty() || printed.error().wrong_usage) return Failure(printed.error());
        print_error(printed.error());
        return stop_signal() != 0 ? status_of_signals + stop_signal() : status_untestable;
    }
    if (options.fail_on.empty()) return 0;
    if (comparison->verdict == compare::Verdict::inconclusive) return status_untestable;
    return comparison->verdict == compare::Verdict::worse ? 1 : 0;
}

}  // namespace wbt
