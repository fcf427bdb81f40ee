#include "userspace/cli/like.h"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "analysis/servers/profile.h"
#include "userspace/cli/console.h"
#include "userspace/cli/load_options.h"

namespace wbt {
namespace {

using twin::Gap;
using twin::Traced;
using twin::Twin;

constexpr std::string_view first_line = "wbtrace-fit 1", last_line = "end";
constexpr std::size_t longest_fit = mib;
constexpr const char* how_to_fit = "give --like a trace, or what wbtrace report TRACE --format fit writes";

constexpr std::array time_facts{std::pair{"traced-worst-commit", &CommitFigures::worst_ms},
                                std::pair{"traced-p99", &CommitFigures::p99_ms},
                                std::pair{"traced-sync-p99", &CommitFigures::sync_p99_ms}};

// A hyphen for an underscore, as in the options.
std::string dashed(std::string name) {
    std::ranges::replace(name, '_', '-');
    return name;
}

template <class Enum>
Result<Enum> named(std::string_view word) {
    for (const std::string& name : names_of(Enum{})) {
        if (dashed(name) == dashed(std::string(word))) return *enum_named<Enum>(name);
    }
    return fail(fmt::format("'{}' is not known", word));
}

Result<void> set_blame(Traced& traced, std::string_view value) {
    const std::vector<std::string_view> words = split(value, ' ');
    if (words.size() != 2 || !words[1].ends_with('%')) return fail("it takes a cause and a percentage");
    WBT_TRY(cause, named<Cause>(words[0]));
    WBT_TRY(percent, Command::parse_real(std::string(words[1].substr(0, words[1].size() - 1)), 0, 100));
    traced.figures.shares[cause] = percent / 100;
    return {};
}

Result<void> set_fact(Twin& twin, const std::string& name, const std::string& value) {
    Traced& traced = twin.traced;
    for (const auto& [fact, member] : time_facts) {
        if (name != fact) continue;
        WBT_TRY(time, parse_duration(value));
        traced.figures.*member = to_ms(time);
        return {};
    }
    if (name == "traced-blame") return set_blame(traced, value);
    if (name == "not-fitted") {
        WBT_TRY(gap, named<Gap>(value));
        twin.gaps.insert(gap);
    } else if (name == "traced-disk-speed") {
        WBT_TRY(bytes, parse_size(value));
        traced.disk_bytes_per_s = static_cast<double>(bytes);
    } else if (name == "traced-disk-iops") {
        WBT_TRY(requests, Command::parse_real(value, 0, 1e7));
        traced.disk_requests_per_s = requests;
    } else if (lists("traced-period traced-timer", name)) {
        WBT_TRY(time, parse_duration(value));
        (name == "traced-period" ? traced.period : traced.timer) = time;
    } else if (name == "traced-completion-target") {
        WBT_TRY(share, Command::parse_real(value, 0, 1));
        traced.completion_target = share;
    } else if (name == "traced-log-limit") {
        WBT_TRY(bytes, parse_size(value));
        traced.log_limit = bytes;
    } else if (name == "traced-server" && std::ranges::count(all_profiles(), value, &Profile::name) > 0) {
        traced.server = value;
    } else if (name == "traced-fs" && lists("ext4 xfs btrfs", value)) {
        traced.file_system = value;
    } else if (name == "traced-trigger") {
        WBT_TRY(trigger, named<twin::Trigger>(value));
        traced.trigger = trigger;
    } else {
        return fail("it is no option of wbtrace run, and no fact that a fit holds");
    }
    return {};
}

// In lower case, less its mail quoting, its comment and the marks that editors add.
std::string content_of(std::string_view line) {
    std::string text = to_lower(line.substr(0, line.find('#')));
    for (const std::string_view mark : {"\xef\xbb\xbf", "\xc2\xa0", "\t"}) {
        for (std::size_t at = text.find(mark); at != text.npos; at = text.find(mark, at))
            text.replace(at, mark.size(), " ");
    }
    return std::string(
        trim(std::string_view(text).substr(std::min(text.find_first_not_of("> "), text.size()))));
}

Result<void> read_line(std::string_view line, Twin& twin, LoadWords& words) {
    if (line.starts_with("--")) line.remove_prefix(2);
    const std::size_t end = std::min(line.find_first_of("=: "), line.size());
    const std::string name = dashed(std::string(line.substr(0, end)));
    const std::string value(line.substr(std::min(line.find_first_not_of("=: ", end), line.size())));
    if (value.empty()) return fail("it has no value; was a long line folded?");
    if (!is_load_option(name)) return set_fact(twin, name, value);
    WBT_CHECK(with_words({}, {{name, value}}));
    add_word(words, name, value);
    return {};
}

Result<Twin> parse_fit(std::string text, const std::string& file) {
    if (text.find('\n') == text.npos) std::ranges::replace(text, '\r', '\n');
    Twin twin;
    LoadWords words;
    bool has_begun = false;
    std::istringstream lines(text);
    std::size_t number = 0;
    for (std::string raw; ++number, std::getline(lines, raw);) {
        const std::string line = content_of(raw);
        if (!has_begun) {
            has_begun = line == first_line;
            if (!has_begun && line.starts_with("wbtrace-fit ") && line.size() < first_line.size() + 3)
                return fail(file + " is a fit of another format", "a newer wbtrace");
        } else if (line == last_line) {
            auto load = with_words({}, words);
            if (const auto valid = load ? load::validate(*load) : Failure(load.error()); !valid)
                return fail(fmt::format("{}: {}", file, valid.error().message), valid.error().remedy);
            twin.load = *load;
            return twin;
        } else if (const auto read = line.empty() ? Result<void>() : read_line(line, twin, words); !read) {
            return fail(fmt::format("{}, line {} ({:.40}): {}", file, number, line, read.error().message),
                        read.error().remedy);
        }
    }
    if (has_begun) return fail(fmt::format("{} is cut short: its line '{}' is missing", file, last_line));
    return fail(fmt::format("{} is not a trace, and has no line '{}' in plain text", file, first_line),
                how_to_fit);
}

Result<Twin> read_twin(const std::string& file) {
    std::ifstream stream(file, std::ios::binary);
    std::string start(longest_fit + 1, '\0');
    if (stream) stream.read(start.data(), std::ssize(start));
    if (!stream.is_open() || stream.bad()) return fail_errno(errno, "cannot read " + file, how_to_fit);
    start.resize(stream.gcount());
    std::error_code error;
    if (!looks_like_trace(start)) {
        if (start.size() <= longest_fit) return parse_fit(start, file);
        return fail(
            fmt::format("{} is not a trace, and a fit has at most {}", file, format_bytes(longest_fit)),
            how_to_fit);
    }
    if (!std::filesystem::is_regular_file(file, error))
        return fail("a trace is read twice, so " + file + " must be a file");
    return twin::fit([&](const ReportOptions& options) { return report_of_trace(file, options); });
}

}  // namespace

void declare_like(Command& command, std::string& file) {
    command.text("--like", "FILE", file,
                 "Fit the load to this trace, or take a fit from report --format fit");
}

Result<std::optional<Twin>> read_like(const std::string& file) {
    if (file.empty()) return std::nullopt;
    WBT_TRY(twin, read_twin(file));
    for (const std::string& sentence : twin::fitted_sentences(twin.load)) print_note("fitted: " + sentence);
    for (const std::string& sentence : twin::gap_sentences(twin)) print_note("not fitted: " + sentence);
    print_note("one run of the twin takes about " + format_ms(to_ms(twin.load.timing.duration)));
    return twin;
}

std::string fit_text(const Twin& twin) {
    std::string text =
        fmt::format("{}\n# Options of wbtrace run. To play them: wbtrace run --like THIS_FILE\n", first_line);
    const auto add = [&](std::string_view name, std::string_view value) {
        text += fmt::format("{} = {}\n", name, value);
    };
    const auto unusual = unusual_words_of(twin.load);
    for (const auto& word : words_of(twin.load)) {
        const auto& [name, value] = word;
        if (std::ranges::count(unusual, word) == 0 && !lists("clients rate wal-sync-method pacing", name))
            continue;
        // Short lines survive a mail.
        for (const std::string_view entry : split(value, name == "checkpoint-files" ? ',' : ';'))
            add(name, entry);
    }
    text += "# The original, which the twin is held against.\n";
    const Traced& traced = twin.traced;
    for (const auto& [fact, member] : time_facts) {
        if (const auto ms = traced.figures.*member) add(fact, fmt::format("{}ms", *ms));
    }
    for (const Cause cause : shown_causes) {
        if (const double share = traced.figures.shares[cause]; share > 0)
            add("traced-blame", fmt::format("{} {:.0f}%", dashed(name_of(cause)), 100 * share));
    }
    if (traced.disk_bytes_per_s > 0)
        add("traced-disk-speed", load::spell_size(static_cast<std::uint64_t>(traced.disk_bytes_per_s)));
    if (traced.disk_requests_per_s > 0) add("traced-disk-iops", fmt::to_string(traced.disk_requests_per_s));
    if (!traced.file_system.empty()) add("traced-fs", traced.file_system);
    if (!traced.server.empty()) add("traced-server", traced.server);
    if (traced.period > 0) add("traced-period", load::spell_duration(traced.period));
    if (traced.trigger != twin::Trigger::timer) add("traced-trigger", dashed(name_of(traced.trigger)));
    if (traced.timer > 0) add("traced-timer", load::spell_duration(traced.timer));
    if (traced.completion_target > 0)
        add("traced-completion-target", fmt::to_string(traced.completion_target));
    if (traced.log_limit > 0) add("traced-log-limit", load::spell_size(traced.log_limit));
    for (const Gap gap : twin.gaps) add("not-fitted", dashed(name_of(gap)));
    return fmt::format("{}{}\n", text, last_line);
}

}  // namespace wbt
