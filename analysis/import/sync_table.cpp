#include <fmt/core.h>

#include "analysis/base/scanner.h"
#include "analysis/base/text.h"
#include "analysis/import/summaries.h"

namespace wbt {
namespace {

struct SyncRow {
    std::string_view label;
    double per_s = 0;
};

// "fdatasync   412.330 ops/sec   2425 usecs/op". The rate has three decimals, after a point or a comma.
std::optional<SyncRow> sync_row_in(std::string_view line) {
    const std::size_t slash = line.find('/');
    if (slash == std::string_view::npos || line.size() > 256) return std::nullopt;
    const auto words = split(line.substr(0, slash), ' ');
    if (words.size() < 3 || words.back().find_first_of("0123456789") != std::string_view::npos)
        return std::nullopt;
    std::string rate(words.end()[-2]);
    if (rate.size() < 5 || rate.find_first_of(".,") != rate.size() - 4) return std::nullopt;
    rate[rate.size() - 4] = '.';
    const auto per_s = made_of(rate, "0123456789.") ? Scanner(rate).number() : std::nullopt;
    if (!per_s) return std::nullopt;
    return SyncRow{trim({line.begin(), words.end()[-2].begin()}), *per_s};
}

bool is_wal_sync_method(std::string_view label) {
    return lists("open_datasync fdatasync fsync fsync_writethrough open_sync", label);
}

}  // namespace

// Translations keep the methods' names and the numbers. Empty for a row of some other table.
std::string SyncTableReader::id_of(std::string_view label) const {
    if (is_wal_sync_method(label))
        return fmt::format("{} {}x8kB {}", label, writes_,
                           label.starts_with("open_") ? "direct" : "buffered");
    if (contains(label, "open_sync")) {
        const std::size_t digit = std::min(label.find_first_of("123456789"), label.size());
        const int number = leading_number<int>(label.substr(digit));
        if (number < 1 || number > 16) return {};
        const int writes = contains(label, "*") ? number : 16 / number;
        return fmt::format("open_sync {}x{}kB direct", writes, 16 / writes);
    }
    if (contains(label, "fsync"))
        return label.ends_with("fsync") ? "write_close_fsync 1x8kB buffered"
                                        : "write_fsync_close 1x8kB buffered";
    // It comes last, and its label is translated.
    const bool is_due = !starts_table_ && tables_.back().per_s.contains("write_close_fsync 1x8kB buffered");
    return is_due || (label == "write" && !starts_table_) ? "write 1x8kB buffered" : "";
}

bool SyncTableReader::read(std::string_view line, const std::string& file) {
    if (line.starts_with("Compare file sync methods using ")) {
        writes_ = contains(line, " two ") ? 2 : 1;
        starts_table_ |= writes_ == 1;
    }
    const auto row = sync_row_in(line);
    if (!row) return false;
    if (!starts_table_ && tables_.back().file != file) starts_table_ = true, writes_ = 1;
    // Where the headings are translated or left out, a method's return shows the next section.
    if (!starts_table_ && is_wal_sync_method(row->label) &&
        tables_.back().per_s.contains(id_of(row->label))) {
        starts_table_ = writes_ == 2;
        writes_ = 3 - writes_;
    }
    const std::string id = id_of(row->label);
    if (id.empty()) return false;
    if (std::exchange(starts_table_, false)) tables_.push_back({file});
    // Two writes of 8 kB with open_sync are in two sections.
    tables_.back().per_s.try_emplace(id, row->per_s);
    return true;
}

void SyncTableReader::finish(Logs& logs) {
    logs.sync_tables = std::move(tables_);
}

}  // namespace wbt
