#include <fmt/core.h>

#include <algorithm>

#include "analysis/base/text.h"
#include "analysis/output/text_table.h"
#include "userspace/syncbench/conclusions.h"
#include "userspace/syncbench/results.h"

namespace wbt::syncbench {
namespace {

std::string figure(std::optional<double> value) {
    if (!value) return "-";
    const int decimals = *value >= 999.5 ? 0 : *value >= 99.95 ? 1 : *value > 0 && *value < 0.0995 ? 3 : 2;
    return fmt::format("{:.{}f}", *value, decimals);
}

std::string rate(const Row& row) {
    if (row.measured()) return figure(row.total().ops_per_s());
    return row.refusal.empty() ? "-" : "n/a";
}

std::string label(const Section& section, const Test& test) {
    std::string name(name_of(test.method));
    if (section.group == "split")
        name += fmt::format(" {}x{}", test.writes_per_op, short_size(test.write_bytes));
    if (section.group == "sweep") name += " " + short_size(test.write_bytes);
    return fmt::format("  {:<20}{:<8}", name, test.direct ? "direct" : "buffered");
}

// Numbers each distinct reason, so that a table's rows stay short.
class Footnotes {
  public:
    std::string mark(const std::string& reason) {
        if (reason.empty()) return "";
        auto known = std::ranges::find(reasons_, reason);
        if (known == reasons_.end()) known = reasons_.insert(known, reason);
        return fmt::format("[{}]", known - reasons_.begin() + 1);
    }

    std::string text(std::size_t width) const {
        std::string lines = reasons_.empty() ? "" : "\n";
        for (std::size_t index = 0; index < reasons_.size(); ++index) {
            lines += wrap(fmt::format("[{}] ", index + 1), printable(reasons_[index]), width);
        }
        return lines;
    }

  private:
    std::vector<std::string> reasons_;
};

Cells cells_of(const Section& section, const Row& row, bool traced, Footnotes& notes) {
    if (!row.measured())
        return {fmt::format("{}{:>8}{}", label(section, row.test), rate(row), notes.mark(row.refusal))};
    const Latency latency = supported_latency(row.total().latency);
    const auto spread = row.spread_percent();
    const auto per_op = [&](std::uint64_t DiskWork::*counter, double unit = 1) -> std::string {
        const auto value = row.per_op(counter);
        if (!value) return traced ? "-" : "";
        return fmt::format("{:.{}f}", *value / unit, unit > 1 || *value >= 9.995 ? 0 : 2);
    };
    return {label(section, row.test),
            rate(row),
            spread ? fmt::format("{:.0f}%", *spread) : "-",
            figure(latency.p50),
            figure(latency.p99),
            figure(latency.max),
            per_op(&DiskWork::flushes),
            per_op(&DiskWork::fua_writes),
            per_op(&DiskWork::commits),
            per_op(&DiskWork::bytes, kib),
            name_of(row.verdict.durability) + notes.mark(row.verdict.reason)};
}

std::string tables(const Plan& plan, const std::vector<Row>& rows, std::size_t width) {
    const bool traced = std::ranges::any_of(rows, [](const Row& row) { return row.work.has_value(); });
    std::vector<Cells> table{
        {fmt::format("{:44}{:-^20}{}", "", " latency, ms ", traced ? " --- per operation ---" : "")},
        {"", "ops/s", "+/-", "p50", "p99", "max", "flush", "FUA", "jrnl", "KiB", "durability"}};
    if (!traced) std::fill_n(table[1].begin() + 6, 4, "");
    Footnotes notes;
    for (const Section& section : plan.sections) {
        table.push_back({section.title});
        for (const std::size_t test : section.tests)
            table.push_back(cells_of(section, rows[test], traced, notes));
    }
    const TextColumn count{traced ? 4U : 0U};
    return table_text(table_lines(
               {{30, true, 0}, {7}, {4}, {6}, {6}, {6}, count, count, count, count, {.left = true}}, table)) +
           notes.text(width);
}

std::string sentences(const Conclusions& conclusions, std::size_t width) {
    std::string text;
    for (const std::string& warning : conclusions.warnings)
        text += wrap("Warning: ", printable(warning), width);
    for (const Crossover& crossover : conclusions.crossovers) text += wrap("", crossover.text, width);
    if (const auto& advice = conclusions.recommendation) {
        text += wrap("", advice->text, width);
        if (advice->method) text += "    " + advice->setting() + "\n";
    }
    return text.empty() ? "" : "\n" + text;
}

std::string side_by_side(const Results& results) {
    std::vector<TextColumn> columns{{30, true, 0}};
    std::vector<Cells> table{{"Side by side: ops/s, and the ratio to path 1"}, {""}};
    for (std::size_t path = 0; path < results.rows.size(); ++path) {
        columns.insert(columns.end(), {{8}, {6}, {11, true}});
        table[1].insert(table[1].end(), {fmt::format("path {}", path + 1), "", ""});
    }
    for (const Section& section : results.plan.sections) {
        table.push_back({section.title});
        for (const std::size_t test : section.tests) {
            const Row& first = results.rows[0][test];
            Cells& cells = table.emplace_back(Cells{label(section, first.test)});
            for (const std::vector<Row>& rows : results.rows) {
                const Row& row = rows[test];
                const bool comparable = &row != &first && row.measured() && first.measured();
                cells.insert(
                    cells.end(),
                    {rate(row),
                     comparable ? figure(row.total().ops_per_s() / first.total().ops_per_s()) + "x" : "",
                     row.measured() ? name_of(row.verdict.durability) : ""});
            }
        }
    }
    return table_text(table_lines(columns, table));
}

}  // namespace

std::string render_text(const Results& results, std::size_t width) {
    std::string text;
    const bool several = results.rows.size() > 1;
    bool any_flushed = false;
    for (std::size_t path = 0; path < results.rows.size(); ++path) {
        const std::vector<Row>& rows = results.rows[path];
        const FileSystem& system = results.metadata.file_systems[path];
        text += fmt::format(
            "{}{} ({} on {}), {} a test{}{}\n", several ? fmt::format("Path {}: ", path + 1) : "",
            printable(system.path), printable(system.type), printable(system.source),
            format_ms(to_ms(results.duration_per_test)),
            results.under_checkpoint ? ", under a checkpoint" : "", results.complete ? "" : ", interrupted");
        text += tables(results.plan, rows, width);
        text += sentences(conclude(results, path), width);
        if (several) text += "\n";
        for (const Row& row : rows) any_flushed |= row.verdict.durability == Durability::flushed;
    }
    if (several) text += side_by_side(results);
    if (any_flushed) text += "\n" + wrap("", limit_of_proof, width);
    return text;
}

}  // namespace wbt::syncbench
