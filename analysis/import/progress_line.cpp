#include "analysis/import/progress_line.h"

#include <cmath>

#include "analysis/base/scanner.h"
#include "analysis/base/text.h"

namespace wbt {
namespace {

// No load runs for three years, and none ran before 1973.
constexpr Micros earliest_unix_time = 100'000'000 * second;

Micros from_seconds(double seconds) {
    return std::llround(seconds * second);
}

// The part of the line from "progress:" or "progress N:" on.
std::optional<std::string_view> pgbench_part(std::string_view line) {
    const std::size_t at = line.rfind("progress");
    if (at == std::string_view::npos) return std::nullopt;
    Scanner scanner(line.substr(at));
    if (!scanner.take("progress:") && !scanner.between("progress", ":")) return std::nullopt;
    return scanner.number() ? std::optional(line.substr(at)) : std::nullopt;
}

// The part of the line from "[ 10s ]" on.
std::optional<std::string_view> sysbench_part(std::string_view line) {
    for (std::size_t at = line.find('['); at != std::string_view::npos; at = line.find('[', at + 1)) {
        Scanner scanner(line.substr(at));
        if (scanner.between("[", "s ]") &&
            (scanner.take("thds:") || scanner.take("threads:") || scanner.take("reads:"))) {
            return line.substr(at);
        }
    }
    return std::nullopt;
}

std::optional<ProgressLine> parse_pgbench(std::string_view text) {
    Scanner scanner(text);
    ProgressLine line;
    line.one_worker = scanner.between("progress", ":").has_value();
    scanner.take("progress:");
    const auto time = scanner.between("", "s,");
    const auto tps = scanner.between("", "tps");
    if (!time || !tps) return std::nullopt;
    line.time = from_seconds(*time);
    line.tps = *tps;
    if (scanner.take(", lat")) line.latency.mean = scanner.number();
    if (scanner.take("ms stddev")) line.latency.stddev = scanner.number();
    line.failed = scanner.between(",", "failed").value_or(0);
    if (scanner.take(", lag")) {
        line.lag_ms = scanner.number();
        scanner.take("ms");
    }
    line.skipped = scanner.between(",", "skipped");
    scanner.between(",", "retried");
    scanner.between(",", "retries");
    line.text = text.substr(0, text.size() - scanner.rest().size());
    return line;
}

void read_percentile(std::string_view text, ProgressLine& line) {
    std::optional<double> percent;
    std::optional<double> ms;
    if (Scanner scanner(text); scanner.find("(ms,")) {
        percent = scanner.between("", "%):");
        ms = scanner.number();
    } else if (scanner.find("time:")) {
        ms = scanner.between("", "ms");
        percent = scanner.between("(", "%)");
    }
    if (!percent || !ms || *percent == 0) return;
    if (*percent == 50) {
        line.latency.p50 = ms;
    } else if (*percent == 95) {
        line.latency.p95 = ms;
    } else if (*percent == 99) {
        line.latency.p99 = ms;
    } else if (*percent == 100) {
        line.latency.max = ms;
    } else {
        line.caveat = "sysbench's latency is left out: only --percentile 50, 95, 99 and 100 have a column";
    }
}

std::optional<ProgressLine> parse_sysbench(std::string_view text, double block_bytes) {
    text = trim(text.substr(0, text.find("<-")));  // the blame that `record` appends
    ProgressLine line{.kind = LoadKind::sysbench_intervals, .text = std::string(text)};
    line.time = from_seconds(Scanner(text).between("[", "s").value_or(0));
    auto rate = number_after(text, "tps:");
    if (!rate) rate = number_after(text, "eps:");
    if (const auto fsyncs = number_after(text, "fsyncs:"); fsyncs && !rate) {
        const double mebibytes =
            number_after(text, "reads:").value_or(0) + number_after(text, "writes:").value_or(0);
        rate = mebibytes * mib / block_bytes + *fsyncs;
        line.caveat =
            "for sysbench fileio, tps counts reads, writes and fsyncs; blocks are 16 KiB unless its "
            "'Block size' line is there";
    }
    if (!rate) return std::nullopt;
    line.tps = *rate;
    read_percentile(text, line);
    for (const std::string_view label : {"err/s:", "err/s", "errors:"}) {
        if (const auto errors = number_after(text, label)) line.failed_per_s = *errors;
    }
    return line;
}

}  // namespace

LogClock ProgressLine::clock() const {
    return time >= earliest_unix_time ? LogClock::unix_epoch : LogClock::relative;
}

LoadSample ProgressLine::sample(Micros end, Micros duration) const {
    const auto count = [](double value) { return static_cast<std::uint64_t>(std::min(value + 0.5, 1e15)); };
    LoadSample sample{.time = end, .duration = duration, .transactions = tps * to_seconds(duration)};
    // With nothing completed, the tools print a latency of zero or NaN.
    if (tps > 0 || latency.mean > 0) {
        sample.latency = latency;
        sample.lag_ms = lag_ms;
    } else if (!contains(text, ", lag")) {
        // Without a rate limit no client rests, so each has waited at least this long.
        sample.oldest_waiting_ms = to_ms(duration);
    }
    sample.failed = count(failed + failed_per_s * to_seconds(duration));
    if (skipped) sample.skipped = count(*skipped);
    sample.line = text;
    return sample;
}

std::optional<ProgressLine> ProgressParser::parse(std::string_view line) {
    if (const auto part = pgbench_part(line)) return parse_pgbench(*part);
    if (const auto part = sysbench_part(line)) return parse_sysbench(*part, block_bytes_);
    if (Scanner scanner(line); scanner.take("Block size")) {
        if (const auto bytes = parse_size(scanner.rest()); bytes && *bytes > 0) {
            block_bytes_ = static_cast<double>(*bytes);
        }
    }
    return std::nullopt;
}

bool starts_progress_line(std::string_view line) {
    return pgbench_part(line) || sysbench_part(line);
}

bool is_cut_progress_line(std::string_view line) {
    if (const auto part = pgbench_part(line)) {
        Scanner scanner(*part);
        return !scanner.find("stddev") || !scanner.figure() || part->ends_with(',') ||
               part->ends_with("lag") || (contains(scanner.rest(), ",") && is_digit(part->back()));
    }
    if (const auto part = sysbench_part(line))
        return !number_after(*part, "%):") && !contains(*part, "%),") && !part->ends_with("%)");
    return false;
}

}  // namespace wbt
