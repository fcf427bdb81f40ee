#include "analysis/base/dirty_limit.h"
#include "userspace/tune/summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "userspace/load/options.h"

namespace wbt::tune {
namespace {

using load::DataLayout;
using load::Pacing;
using load::spell_size;
using Group = std::vector<const Measured*>;
using Recommendations = std::vector<Recommendation>;

// In the order of all_candidates(). Empty unless all that match were measured.
template <class Matches>
Group group_of(const std::vector<Measured>& measured, Matches matches) {
    Group group;
    for (const Candidate& candidate : all_candidates()) {
        if (!matches(candidate)) continue;
        const auto found = std::ranges::find(measured, candidate, &Measured::candidate);
        if (found == measured.end()) return {};
        group.push_back(&*found);
    }
    return group;
}

// A worst case is noisy, so it takes a wide margin, and a win in every round, to call a difference.
bool clearly_better(const Measured& one, const Measured& other) {
    constexpr double least_ratio = 1.5;
    constexpr double least_gain_ms = 2;
    for (std::size_t round = 0; round < std::min(one.trials.size(), other.trials.size()); ++round) {
        if (one.trials[round].latency.max_ms >= other.trials[round].latency.max_ms) return false;
    }
    return one.worst_ms() * least_ratio <= other.worst_ms() &&
           one.worst_ms() + least_gain_ms <= other.worst_ms();
}

// Stays with `usual` unless another is clearly better, and likewise with the earlier of two others.
const Measured& best_of(const Group& group, const Measured& usual) {
    const Measured* best = &usual;
    for (const Measured* other : group) {
        if (clearly_better(*other, *best)) best = other;
    }
    return *best;
}

std::string contrast(const Measured& chosen, const Measured& other, std::string_view other_name) {
    return fmt::format("worst commit {}, against {} {}{}; the checkpoint took {}, against {}",
                       format_ms(chosen.worst_ms()), format_ms(other.worst_ms()), other_name,
                       clearly_better(chosen, other) ? "" : " (no clear gain)",
                       format_ms(chosen.checkpoint_s() * 1000), format_ms(other.checkpoint_s() * 1000));
}

void for_postgres(const std::vector<Measured>& measured, Recommendations& advice) {
    const Group spread = group_of(measured, [](const Candidate& candidate) {
        return candidate.spread && candidate.layout == DataLayout::in_place;
    });
    const Group usual = group_of(measured, [](const Candidate& candidate) {
        return candidate.pacing == Pacing::postgres && candidate.size == 256 * kib;
    });
    if (spread.empty() || usual.empty()) return;
    const Measured& off = *spread.front();
    const Measured& flat_out = *usual.front();
    const Measured& by_default = *usual.back();
    const Measured& best = best_of(spread, by_default);
    advice.push_back({"postgresql.conf", "checkpoint_flush_after", spell_size(best.candidate.size),
                      &best == &by_default ? "keep the default; " + contrast(best, off, "with 0")
                                           : contrast(best, by_default, "with the default of 256kB"),
                      best.candidate.name()});
    if (clearly_better(by_default, flat_out)) {
        advice.push_back(
            {"postgresql.conf", "checkpoint_completion_target", "0.9",
             fmt::format("spread to {}/s: {}; keep max_wal_size large enough that checkpoints write "
                         "no faster",
                         format_bytes(std::llround(by_default.bytes() / by_default.checkpoint_s())),
                         contrast(by_default, flat_out, "flat out")),
             by_default.candidate.name()});
    }
}

void for_rocksdb(const std::vector<Measured>& measured, Recommendations& advice) {
    const Group group = group_of(
        measured, [](const Candidate& candidate) { return candidate.layout == DataLayout::new_files; });
    if (group.empty()) return;
    const Measured& off = *group.front();
    const Measured& best = best_of(group, off);
    const auto add = [&](std::string setting, std::string value, std::string evidence) {
        advice.push_back(
            {"rocksdb", std::move(setting), std::move(value), std::move(evidence), best.candidate.name()});
    };
    if (&best == &off) {
        add("bytes_per_sync", "0", "keep the default; " + contrast(off, *group[1], "with 1 MiB"));
        return;
    }
    add("bytes_per_sync", std::to_string(best.candidate.size),
        (best.candidate.pacing == Pacing::rocksdb ? "" : "with the settings below: ") +
            contrast(best, off, "with 0"));
    if (best.candidate.pacing == Pacing::rocksdb_strict) {
        add("strict_bytes_per_sync", "true",
            contrast(*group[2], *group[1], "when not strict, both flat out"));
    }
    if (best.candidate.spread) {
        add("rate_limiter_bytes_per_sec",
            std::to_string(std::llround(best.bytes() / best.checkpoint_s() / mib) * mib),
            contrast(best, *group[2], "with no limit"));
    }
}

// What nobody flushes gathers up to the background threshold, and an fsync may then meet all of it.
void for_sysctl(const Measured& unpaced, Micros target_latency, std::uint64_t threshold,
                Recommendations& advice) {
    if (unpaced.worst_ms() <= to_ms(target_latency)) return;
    const double bytes_per_s = unpaced.bytes() / unpaced.sync_s();
    const std::uint64_t bytes = background_bytes_for(bytes_per_s);
    if (threshold < 2 * bytes) return;
    const auto drain_time = [&](std::uint64_t amount) {
        return format_ms(static_cast<double>(amount) / bytes_per_s * 1000);
    };
    advice.push_back(
        {"sysctl", "vm.dirty_background_bytes", std::to_string(bytes),
         fmt::format("an fsync drained {}/s and held a commit for {}; at that speed {} takes {}, and the "
                     "{} that the kernel now lets gather takes {}; the setting is machine-wide, and was "
                     "not itself tried",
                     format_bytes(std::llround(bytes_per_s)), format_ms(unpaced.worst_ms()),
                     format_bytes(bytes), drain_time(bytes), format_bytes(threshold), drain_time(threshold)),
         unpaced.candidate.name()});
}

// The fastest window that meets the target, or else the gentlest.
void for_own_code(const std::vector<Measured>& measured, Micros target_latency, Recommendations& advice) {
    const Group group =
        group_of(measured, [](const Candidate& candidate) { return candidate.pacing == Pacing::bounded; });
    if (group.empty()) return;
    const auto misses = [&](const Measured* window) { return window->worst_ms() > to_ms(target_latency); };
    const Measured* best = *std::ranges::min_element(group, {}, [&](const Measured* window) {
        return std::pair(misses(window), misses(window) ? window->worst_ms() : window->checkpoint_s());
    });
    const std::string caveat = misses(best) ? fmt::format("no window met the target of {}; the nearest: ",
                                                          format_ms(to_ms(target_latency)))
                                            : "";
    advice.push_back({"wbtrace run", "--pacing bounded --window", spell_size(best->candidate.size),
                      caveat + contrast(*best, measured.front(), "with no pacing"), best->candidate.name()});
}

// The best of those that the server can be set to.
const Measured& best_setting(const std::vector<Measured>& measured) {
    Group group;
    for (const Measured& one : measured) {
        if (one.candidate.is_setting) group.push_back(&one);
    }
    return best_of(group, measured.front());
}

}  // namespace

std::vector<Recommendation> recommend_for(const twin::Twin& twin, const std::vector<Measured>& measured) {
    const Measured& traced = measured.front();
    const Measured& best = best_setting(measured);
    if (&best == &traced) return {};
    const Candidate& candidate = best.candidate;
    const bool is_postgres = twin.traced.server == "postgres";
    Recommendations advice;
    const auto add = [&](std::string setting, std::string value, const std::string& remark = "") {
        advice.push_back(
            {is_postgres ? "postgresql.conf" : "rocksdb", std::move(setting), std::move(value),
             (advice.empty() ? contrast(best, traced, "as traced") : "together with the above") + remark,
             candidate.name()});
    };
    if (candidate.size != traced.candidate.size) {
        add(is_postgres ? "checkpoint_flush_after" : "bytes_per_sync",
            is_postgres ? spell_size(candidate.size) : std::to_string(candidate.size));
    }
    if (!is_postgres &&
        (candidate.pacing == Pacing::rocksdb_strict) != (traced.candidate.pacing == Pacing::rocksdb_strict))
        add("strict_bytes_per_sync", candidate.pacing == Pacing::rocksdb_strict ? "true" : "false");
    if (candidate.spread_over == traced.candidate.spread_over) return advice;
    const double seconds = to_seconds(candidate.spread_over);
    const twin::Traced& server = twin.traced;
    const std::string tried = "; tried was a spread over " + format_ms(1000 * seconds);
    if (!is_postgres) {
        add("rate_limiter_bytes_per_sec", std::to_string(std::llround(best.bytes() / seconds / kib) * kib));
        return advice;
    }
    if (server.trigger == twin::Trigger::immediate) {
        add("checkpoint", "spread",
            tried + "; use no CHECKPOINT under load, and --checkpoint=spread for backups");
        advice.back().system = "jobs and backups";
    }
    // The log may reach its limit / (1 + target) before the next checkpoint starts.
    const double period_s = to_seconds(server.period), shortfall = seconds / 0.9 / std::max(period_s, 0.001);
    if (server.trigger == twin::Trigger::log_volume && shortfall > 1) {
        const double limit =
            static_cast<double>(server.log_limit) * shortfall * 1.9 / (1 + server.completion_target);
        add("max_wal_size", fmt::format("{:.0f}MB", std::ceil(limit / (64 * mib)) * 64),
            tried +
                "; checkpoints that come less often may be larger than the twin's, and recovery takes "
                "longer");
    }
    if (server.completion_target < 0.9 &&
        (server.trigger != twin::Trigger::immediate || server.completion_target * period_s < seconds)) {
        add("checkpoint_completion_target", "0.9",
            fmt::format(
                "{}; with this a checkpoint takes about {}, and the log of that time must fit max_wal_size",
                tried, format_ms(1000 * std::max(0.9 * period_s, seconds))));
    }
    return advice;
}

std::string why_too_small(const twin::Twin& twin, const std::vector<Measured>& measured,
                          Micros target_latency) {
    constexpr double most_use = 0.8;
    const auto falls_behind = [](const Measured& one) {
        return std::ranges::all_of(one.trials, [](const Trial& trial) { return trial.backlog_ms > 1000; });
    };
    if (std::ranges::all_of(measured, falls_behind))
        return "the clients never caught up, even after the checkpoint";
    const double fastest_s = std::ranges::min(measured, {}, &Measured::checkpoint_s).checkpoint_s();
    const double period_s = to_seconds(twin.traced.period);
    const bool tried_flat_out = measured.back().candidate == candidates_for(twin).back();
    if (!tried_flat_out || period_s == 0 || fastest_s < most_use * period_s) return {};
    const bool can_have_time = fastest_s < period_s || twin.traced.trigger == twin::Trigger::log_volume;
    if (can_have_time && best_setting(measured).worst_ms() <= to_ms(target_latency)) return {};
    return fmt::format("even flat out a checkpoint took {}, and one comes every {}",
                       format_ms(1000 * fastest_s), format_ms(1000 * period_s));
}

std::vector<Recommendation> recommend(const std::vector<Measured>& measured, Micros target_latency,
                                      std::optional<std::uint64_t> background_threshold) {
    Recommendations advice;
    for_postgres(measured, advice);
    for_rocksdb(measured, advice);
    if (background_threshold) for_sysctl(measured.front(), target_latency, *background_threshold, advice);
    for_own_code(measured, target_latency, advice);
    return advice;
}

}  // namespace wbt::tune
