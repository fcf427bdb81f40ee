#include "analysis/import/import.h"

#include <fmt/core.h>

#include <array>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <set>

#include "analysis/base/log_line.h"
#include "analysis/base/scanner.h"
#include "analysis/base/text.h"
#include "analysis/import/chronology.h"
#include "analysis/import/envelope.h"
#include "analysis/import/gunzip.h"
#include "analysis/import/notice_logs.h"
#include "analysis/import/progress_line.h"
#include "analysis/import/refusal.h"
#include "analysis/import/row_logs.h"
#include "analysis/import/summaries.h"
#include "analysis/servers/profile.h"

namespace wbt {
namespace {

// Only logged SQL is longer, and its start is enough to skip it.
constexpr std::size_t longest_line = 16 * mib;
constexpr int most_folds = 4;
constexpr std::size_t telling_start = 8 * kib;

// Takes off mail quoting, indentation, a byte order mark and the line's end.
std::string_view unquote(std::string_view line) {
    if (line.starts_with("\xef\xbb\xbf")) line.remove_prefix(3);
    const auto is_blank = [](char letter) { return letter == ' ' || letter == '\t' || letter == '\r'; };
    while (!line.empty() && (is_blank(line.front()) || line.front() == '>' || line.front() == '|')) {
        line.remove_prefix(1);
    }
    while (!line.empty() && is_blank(line.back())) line.remove_suffix(1);
    return line;
}

// Mail programs keep runs of spaces by making them non-breaking, and grep and wbtrace itself add colour.
std::string plain_text(std::string_view line) {
    std::string plain;
    plain.reserve(line.size());
    for (std::size_t at = 0; at < line.size(); ++at) {
        if (line[at] == '\xc2' && line.substr(at).starts_with("\xc2\xa0")) {
            plain += ' ';
            ++at;
        } else if (line[at] == '\x1b' && line.substr(at).starts_with("\x1b[")) {
            at = std::min(line.find_first_not_of("0123456789;", at + 2), line.size());
        } else {
            plain += line[at];
        }
    }
    return plain;
}

// A load with a rate that the server cannot keep falls behind evenly, from its start to its end.
void mark_overload(std::vector<LoadSample>& samples) {
    constexpr std::size_t enough_samples = 5;
    std::vector<double> lags;
    std::size_t rises = 0;
    for (const LoadSample& sample : samples) {
        if (!sample.lag_ms) continue;
        rises += !lags.empty() && *sample.lag_ms > lags.back();
        lags.push_back(*sample.lag_ms);
    }
    if (lags.size() < enough_samples || 10 * rises < 8 * (lags.size() - 1)) return;
    const double growth_ms = lags.back() - lags.front();
    const double by_halfway = (lags[lags.size() / 2] - lags.front()) / growth_ms;
    if (growth_ms < 500 || by_halfway < 0.25 || by_halfway > 0.75) return;
    for (LoadSample& sample : samples) sample.is_overloaded = true;
}

// Hands each line to the reader that knows it.
class Importer {
  public:
    explicit Importer(const ImportOptions& options) : transactions_(options), fio_(options) {
        for (const Profile* profile : all_profiles()) {
            if (auto reader = profile->log_reader(options)) servers_.push_back(std::move(reader));
        }
    }

    void begin_file(const std::string& name) { file_ = {.name = name}; }
    Result<void> read(std::string_view bytes);
    Result<void> end_file();
    Result<Logs> finish();

  private:
    struct File {
        std::string name;
        std::unique_ptr<Gunzip> gunzip;
        std::string start;
        JsonJoiner json;
        Chronology chronology;
        NoticeLogs notices;
        char line_end = 0;  // 0 before the first bytes
        std::string partial_line;
        std::string folded;  // a line whose rest should follow
        int folds = 0;
        std::size_t lines = 0, rows = 0, known_lines = 0, strange_rows = 0, first_strange_row = 0,
                    failures = 0, first_failure = 0;
    };

    bool any_server(auto holds) {
        return std::ranges::any_of(servers_, [&](const auto& server) { return holds(*server); });
    }
    Chronology::Sink to_text() {
        return [this](std::string_view line, std::size_t number) { read_text(line, number); };
    }
    Result<void> read_unpacked(std::string_view bytes);
    void read_line(std::string_view raw);
    bool read_row(std::string_view line);
    void read_text(std::string_view raw, std::size_t number);
    void dispatch(std::string_view line, bool indented, std::size_t number);
    bool read_output(std::string_view line);

    File file_;
    Logs logs_;
    TransactionLogReader transactions_;
    AggregateLogReader aggregates_;
    FioLogReader fio_;
    LoadOutputReader output_;
    FioSummaryReader fio_summary_;
    SyncTableReader sync_tables_;
    OwnMetricReader own_metrics_;
    std::vector<std::unique_ptr<LogReader>> servers_;
};

Result<void> Importer::read(std::string_view bytes) {
    if (file_.line_end == 0 && !file_.gunzip && Gunzip::is_gzip(bytes))
        file_.gunzip = std::make_unique<Gunzip>(file_.name);
    if (!file_.gunzip) return read_unpacked(bytes);
    return file_.gunzip->read(bytes, [this](std::string_view text) { return read_unpacked(text); });
}

Result<void> Importer::read_unpacked(std::string_view bytes) {
    if (bytes.empty()) return {};
    if (file_.line_end == 0) {
        file_.start = bytes.substr(0, telling_start);
        WBT_CHECK(require_text(bytes, file_.name));
        file_.line_end = contains(bytes, "\r") && !contains(bytes, "\n") ? '\r' : '\n';
    }
    for (std::size_t end = 0; (end = bytes.find(file_.line_end)) != std::string_view::npos;
         bytes.remove_prefix(end + 1)) {
        if (file_.partial_line.empty()) {
            read_line(bytes.substr(0, end));
        } else {
            read_line(file_.partial_line.append(bytes.substr(0, end)));
            file_.partial_line.clear();
        }
    }
    if (file_.partial_line.size() < longest_line) {
        file_.partial_line += bytes;
    } else if (file_.lines == 0) {
        return fail(file_.name + " is not a log: its first line is over 16 MiB long");
    }
    return {};
}

void Importer::read_line(std::string_view raw) {
    ++file_.lines;
    const std::string_view line = unquote(raw);
    if (line.empty()) return;
    if (is_digit(line.front()) && read_row(line)) return;
    const auto pass_on = [this](std::string_view text) {
        file_.chronology.add(text, file_.lines, to_text());
    };
    // A tab starts the further lines of a logged statement.
    if (raw.starts_with("\t{") || !file_.json.take(line)) {
        if (raw.starts_with('\t') || !open_envelope(line, pass_on)) pass_on(raw);
    } else if (const auto object = file_.json.whole(); object && !open_envelope(*object, pass_on)) {
        pass_on(*object);
    }
}

bool Importer::read_row(std::string_view line) {
    NumberRow row;
    if (row.parse(line) && (fio_.read(row, file_.name) || transactions_.read(row, file_.name) ||
                            aggregates_.read(row, file_.name))) {
        ++file_.rows;
        return true;
    }
    if (file_.rows > 0 && file_.strange_rows++ == 0) file_.first_strange_row = file_.lines;
    return false;
}

void Importer::read_text(std::string_view raw, std::size_t number) {
    const std::string plain = plain_text(raw);
    const std::string_view line = unquote(plain);
    const auto is_cut = [&](std::string_view text) {
        return is_cut_progress_line(text) ||
               any_server([&](LogReader& log) { return log.lacks_its_end(text); });
    };
    if (!file_.folded.empty()) {
        const bool continues = !starts_progress_line(line) &&
                               !any_server([&](LogReader& log) { return log.starts_a_record(line); });
        if (continues) (file_.folded += ' ') += line;
        if (continues && is_cut(file_.folded) && ++file_.folds < most_folds) return;
        dispatch(std::exchange(file_.folded, {}), false, number);
        if (continues) return;
    }
    const bool indented = raw.starts_with('\t');
    if (indented || !is_cut(line)) return dispatch(line, indented, number);
    file_.folded = line;
    file_.folds = 0;
}

bool Importer::read_output(std::string_view line) {
    return own_metrics_.read(line, file_.name) || output_.read(line, file_.name) ||
           fio_summary_.read(line, file_.name) || sync_tables_.read(line, file_.name);
}

void Importer::dispatch(std::string_view line, bool indented, std::size_t number) {
    if (line.empty()) return;
    if (any_server([&](LogReader& log) { return log.read(line, indented, file_.name); }) ||
        file_.notices.read(line) || read_output(unquote(without_prefix(line)))) {
        ++file_.known_lines;
        const bool has_failed =
            contains(line, "Input/output error") || contains(line, "No space left on device");
        if (has_failed && file_.failures++ == 0) file_.first_failure = number;
    } else if (starts_progress_line(line) && file_.strange_rows++ == 0) {
        file_.first_strange_row = number;
    }
}

Result<void> Importer::end_file() {
    if (file_.gunzip) WBT_CHECK(file_.gunzip->finish());
    if (file_.line_end == 0) return fail(file_.name + " is empty");
    read_line(file_.partial_line);
    file_.chronology.finish(to_text());
    dispatch(file_.folded, false, file_.lines);
    for (const auto& server : servers_) server->end_file(file_.name, logs_);
    file_.notices.finish(file_.name, logs_);
    if (file_.rows + file_.known_lines == 0) return refusal_of(file_.start, file_.name);
    if (file_.failures > 0) {
        logs_.warnings.push_back(fmt::format(
            "{}: an I/O error or a full disk is mentioned in {}, first near line {}. Data may be lost: "
            "check the disk and the kernel log first",
            file_.name, counted(file_.failures, "line"), file_.first_failure));
    }
    if (file_.strange_rows > 0) {
        logs_.warnings.push_back(fmt::format("{}: damaged lines left out: {}, the first near line {}",
                                             file_.name, file_.strange_rows, file_.first_strange_row));
    }
    return {};
}

Result<Logs> Importer::finish() {
    WBT_CHECK(transactions_.finish(logs_));
    WBT_CHECK(aggregates_.finish(logs_));
    WBT_CHECK(fio_.finish(logs_));
    output_.finish(logs_);
    fio_summary_.finish(logs_);
    sync_tables_.finish(logs_);
    own_metrics_.finish(logs_);
    for (LoadRun& run : logs_.runs) mark_overload(run.samples);
    for (const auto& server : servers_) WBT_CHECK(server->finish(logs_));
    if (!logs_.runs.empty() || !logs_.phases.empty() || !logs_.server_logs.empty() ||
        !logs_.sync_tables.empty() || !logs_.own_metrics.empty())
        return std::move(logs_);
    if (!logs_.warnings.empty()) return fail(logs_.warnings.back());
    return fail(file_.name + " has the start of a pgbench summary, but no result", "include its tps line");
}

Result<void> read_file(const std::string& path, Importer& importer) {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
        path == "-" ? stdin : std::fopen(path.c_str(), "rbe"),
        [](std::FILE* stream) { return stream == stdin ? 0 : std::fclose(stream); });
    if (!file) return fail_errno(errno, "cannot open " + path);
    importer.begin_file(path == "-" ? "standard input" : path);
    std::string buffer(256 * kib, '\0');
    while (const std::size_t size = std::fread(buffer.data(), 1, buffer.size(), file.get())) {
        WBT_CHECK(importer.read({buffer.data(), size}));
    }
    if (std::ferror(file.get()) != 0) return fail_errno(errno, "cannot read " + path);
    return importer.end_file();
}

}  // namespace

std::string_view label_of(LoadKind kind) {
    constexpr std::array labels{
        "pgbench transaction log", "fio latency log",         "pgbench aggregate log", "fio windowed log",
        "pgbench progress lines",  "sysbench interval lines", "pgbench summary",       "fio summary",
        "sysbench summary"};
    return labels.at(static_cast<std::size_t>(kind));
}

std::string_view tool_of(LoadKind kind) {
    return label_of(kind).substr(0, label_of(kind).find(' '));
}

std::string with_progress_option(std::string_view tool) {
    return std::string(tool) + (tool == "pgbench"    ? " -P 1"
                                : tool == "sysbench" ? " --report-interval=1"
                                                     : "");
}

Result<Logs> read_logs(const std::vector<std::string>& paths, const ImportOptions& options) {
    Importer importer(options);
    std::set<std::filesystem::path> seen;
    for (const std::string& path : paths) {
        std::error_code error;
        const auto real = std::filesystem::canonical(path, error);
        if (error || seen.insert(real).second) WBT_CHECK(read_file(path, importer));
    }
    return importer.finish();
}

Result<Logs> parse_log(std::string_view text, const std::string& name, const ImportOptions& options) {
    Importer importer(options);
    importer.begin_file(name);
    WBT_CHECK(importer.read(text));
    WBT_CHECK(importer.end_file());
    return importer.finish();
}

}  // namespace wbt
