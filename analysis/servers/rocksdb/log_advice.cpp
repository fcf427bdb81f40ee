// Advice from RocksDB's LOG alone, which lists the options at its start.
#include <fmt/core.h>

#include "analysis/base/scanner.h"
#include "analysis/servers/log_advice.h"
#include "analysis/servers/rocksdb/log.h"

namespace wbt::rocksdb {
namespace {

struct LoggedOption {
    const char* name;
    double standard;
};

constexpr LoggedOption memtable_count{"max_write_buffer_number", 2};
constexpr LoggedOption slowdown_trigger{"level0_slowdown_writes_trigger", 20};
constexpr LoggedOption stop_trigger{"level0_stop_writes_trigger", 36};

std::string four_times(const LoggedOption& option, double value) {
    return fmt::format("{}={:.0f}", option.name, 4 * value);
}

std::string stall_evidence(const Report& report, const LogNotice& stalls, const LoggedOption& option) {
    const auto value = logged_figure(report, "rocksdb", option.name);
    return fmt::format("writes were held back for {} in all, and {} is {}", format_ms(stalls.total_ms),
                       option.name, value ? fmt::format("{:.0f}", *value) : "taken to be at its default");
}

}  // namespace

// Of several column families, the largest value is kept, so that no advice lowers one.
void note_options(std::string_view line, LogFigures& figures) {
    for (const LoggedOption& option : {memtable_count, slowdown_trigger, stop_trigger}) {
        Scanner scanner(line);
        if (!scanner.find(option.name)) continue;
        if (!scanner.take(":")) scanner.take("is set to");
        if (const auto value = scanner.number())
            figures[option.name] = std::max(figures[option.name], *value);
    }
}

Advice more_memtables(double count) {
    const std::string change = four_times(memtable_count, count);
    return {"rocksdb.memtables", change, change,
            "four times the memory for memtables; it takes in a burst, not a lasting load"};
}

Advice more_level0_files(double slowdown_at, double stop_at) {
    const std::string slowdown = four_times(slowdown_trigger, slowdown_at),
                      stop = four_times(stop_trigger, stop_at);
    return {"rocksdb.level0", slowdown + " and " + stop, slowdown + ";" + stop,
            "reads look into more files; it takes in a burst, not a lasting load"};
}

std::vector<Advice> advise_from_log(const Report& report) {
    const auto value_of = [&](const LoggedOption& option) {
        return logged_figure(report, "rocksdb", option.name).value_or(option.standard);
    };
    std::vector<Advice> advice;
    const auto advise = [&](std::string_view kind, const LoggedOption& option, Advice piece) {
        const LogNotice* stalls = notices_of(report, "rocksdb", kind);
        if (stalls == nullptr) return;
        piece.evidence = stall_evidence(report, *stalls, option);
        piece.harm_ms = stalls->total_ms;
        advice.push_back(std::move(piece));
    };
    advise("memtables", memtable_count, more_memtables(value_of(memtable_count)));
    advise("level0", slowdown_trigger, more_level0_files(value_of(slowdown_trigger), value_of(stop_trigger)));
    return advice;
}

}  // namespace wbt::rocksdb
