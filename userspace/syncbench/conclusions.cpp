#include "userspace/syncbench/conclusions.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/stats/welch.h"

namespace wbt::syncbench {
namespace {

constexpr double real_difference = 1.05;

double rate_of(const Row* row) {
    return row->total().ops_per_s();
}

std::vector<const Row*> measured_rows(const Plan& plan, const std::vector<Row>& rows, std::string_view group,
                                      bool direct) {
    std::vector<const Row*> found;
    for (const Section& section : plan.sections) {
        if (section.group != group) continue;
        for (const std::size_t test : section.tests) {
            if (rows[test].measured() && rows[test].test.direct == direct) found.push_back(&rows[test]);
        }
    }
    return found;
}

std::string explain(const Recommendation& advice, const Row& chosen, const std::vector<const Row*>& rivals) {
    const std::string_view name = name_of(chosen.test.method);
    std::vector<std::string_view> ties;
    for (const Method method : advice.as_fast) ties.push_back(name_of(method));
    const Row* fastest = *std::ranges::max_element(rivals, {}, rate_of);

    std::string text =
        fmt::format("{} is the fastest method{}", name, advice.verified ? " that flushes" : "");
    if (rate_of(fastest) > real_difference * rate_of(&chosen)) {
        text = fmt::format(
            "{} was {:.0f}% faster than {}, but the repeats vary too much to rely on that (try a longer "
            "--duration)",
            name_of(fastest->test.method), 100 * (rate_of(fastest) / rate_of(&chosen) - 1), name);
    } else if (!ties.empty()) {
        text = fmt::format("There is no real difference between {} and {}", name, fmt::join(ties, " or "));
    }
    if (chosen.test.method == Method::fdatasync) text += ", so keep PostgreSQL's default";
    if (!advice.verified) text += ". Whether it flushes is unknown";
    return text + ".";
}

// PostgreSQL writes its log through the page cache, and what a commit needs in one write where it can.
std::optional<Recommendation> recommend(const Plan& plan, const std::vector<Row>& rows) {
    std::vector<const Row*> rivals = measured_rows(plan, rows, "methods", false);
    std::erase_if(rivals, [](const Row* row) { return row->test.writes_per_op != 1; });
    if (rivals.empty()) return std::nullopt;
    const auto is = [](Durability durability) {
        return [=](const Row* row) { return row->verdict.durability == durability; };
    };
    std::erase_if(rivals, is(Durability::not_flushed));
    if (rivals.empty()) {
        return Recommendation{
            .text = "No method flushes here, so none of these rates is that of a durable commit."};
    }
    // Other processes' flushes can hide the default's, and that is no reason to leave it.
    if (std::ranges::any_of(rivals, is(Durability::flushed))) {
        std::erase_if(rivals, [&](const Row* row) {
            return is(Durability::unknown)(row) && row->test.method != Method::fdatasync;
        });
    }

    const Row* chosen = *std::ranges::max_element(rivals, {}, rate_of);
    for (const Row* row : rivals) {
        if (row->test.method == Method::fdatasync && !clearly_faster(*chosen, *row)) chosen = row;
    }
    Recommendation advice{.method = chosen->test.method, .verified = is(Durability::flushed)(chosen)};
    for (const Row* row : rivals) {
        if (row != chosen && !clearly_faster(*chosen, *row)) advice.as_fast.push_back(row->test.method);
    }
    advice.text = explain(advice, *chosen, rivals);
    return advice;
}

std::string describe(const std::vector<Crossover::Point>& points) {
    std::vector<std::string> stretches;
    for (auto first = points.begin(); first != points.end();) {
        const auto next = std::find_if(first, points.end(),
                                       [&](const auto& point) { return point.faster != first->faster; });
        const std::string from = short_size(first->write_bytes);
        stretches.push_back(fmt::format(
            "{} {}",
            first->faster ? fmt::format("{} is faster", name_of(*first->faster)) : "no real difference",
            next - first == 1 ? "at " + from
                              : fmt::format("from {} to {}", from, short_size((next - 1)->write_bytes))));
        first = next;
    }
    return fmt::format("{}", fmt::join(stretches, "; "));
}

Crossover find_crossover(const Plan& plan, const std::vector<Row>& rows, bool direct) {
    const std::vector<const Row*> sweep = measured_rows(plan, rows, "sweep", direct);
    Crossover crossover{.direct = direct};
    std::optional<Method> leader;
    for (std::size_t index = 1; index < sweep.size(); ++index) {
        const Row& opened = *sweep[index - 1];
        const Row& synced = *sweep[index];
        if (opened.test.write_bytes != synced.test.write_bytes) continue;
        Crossover::Point point{synced.test.write_bytes};
        if (clearly_faster(opened, synced)) point.faster = opened.test.method;
        if (clearly_faster(synced, opened)) point.faster = synced.test.method;
        if (leader && point.faster && leader != point.faster && !crossover.crosses_at) {
            crossover.crosses_at = point.write_bytes;
        }
        if (!leader) leader = point.faster;
        crossover.points.push_back(point);
    }
    crossover.text =
        fmt::format("{}, open_datasync and fdatasync {}: {}.", direct ? "Direct" : "Buffered",
                    crossover.crosses_at ? "cross at " + short_size(*crossover.crosses_at) : "do not cross",
                    describe(crossover.points));
    return crossover;
}

// A platter passes under the head once a turn, so one place cannot be rewritten more often than that.
std::optional<std::string> faster_than_a_platter(const std::vector<Row>& rows,
                                                 const std::vector<Disk>& disks) {
    constexpr double turns_per_s = 120;
    if (disks.empty() || !std::ranges::all_of(disks, &Disk::rotational)) return std::nullopt;
    double fastest = 0;
    for (const Row& row : rows) {
        const Test& test = row.test;
        if (promises_durability(test.method) && test.committers == 1 &&
            test.file_state == FileState::prefilled) {
            fastest = std::max(fastest, rate_of(&row));
        }
    }
    if (fastest <= real_difference * turns_per_s) return std::nullopt;
    return fmt::format(
        "{} says that it rotates, yet it synced {:.0f} times a second, and a platter turns 120 times a "
        "second at 7200 rpm (250 at 15,000). Unless it turns that fast, a cache is answering: make sure that "
        "it survives a power cut. Virtual disks often say that they rotate when they do not.",
        disks[0].name, fastest);
}

std::vector<std::string> find_warnings(const std::vector<Row>& rows, const std::vector<Disk>& disks) {
    std::vector<std::string> warnings;
    if (auto warning = faster_than_a_platter(rows, disks)) warnings.push_back(std::move(*warning));
    std::uint64_t others = 0;
    for (const Row& row : rows) others += row.work ? row.work->other_barriers : 0;
    if (others > 0) {
        warnings.push_back(fmt::format(
            "Other processes sent {} flushes or FUA writes to the disk during the tests. They lower the "
            "rates. The counts leave them out, but include the journal's work for them.",
            others));
    }
    return warnings;
}

}  // namespace

std::string Recommendation::setting() const {
    return method ? fmt::format("wal_sync_method = {}", name_of(*method)) : "";
}

bool clearly_faster(const Row& row, const Row& other) {
    if (rate_of(&row) < real_difference * rate_of(&other)) return false;
    if (row.repeats.size() < 2 || other.repeats.size() < 2) return false;
    const auto ours = moments_of(row.rates());
    const auto theirs = moments_of(other.rates());
    return ours.variance + theirs.variance == 0 || welch(theirs, ours).p_value() < 0.05;
}

Conclusions conclude(const Plan& plan, const std::vector<Row>& rows, const std::vector<Disk>& disks) {
    Conclusions conclusions{.recommendation = recommend(plan, rows), .warnings = find_warnings(rows, disks)};
    for (const bool direct : {false, true}) {
        Crossover crossover = find_crossover(plan, rows, direct);
        if (!crossover.points.empty()) conclusions.crossovers.push_back(std::move(crossover));
    }
    return conclusions;
}

Conclusions conclude(const Results& results, std::size_t path) {
    const Metadata& metadata = results.metadata;
    return conclude(results.plan, results.rows[path], disks_of(metadata.file_systems[path], metadata));
}

}  // namespace wbt::syncbench
