// Fits the clients and their log, and takes the original's figures.
#include <cmath>

#include "analysis/report/load_spikes.h"
#include "analysis/stats/median.h"
#include "userspace/twin/fitting.h"

namespace wbt::twin {
namespace {

using namespace load;

CommitSlot sum_of(std::span<const CommitSlot> slots) {
    CommitSlot sum;
    for (const CommitSlot& slot : slots) {
        sum.log_bytes += slot.log_bytes;
        sum.commits.merge(slot.commits);
        sum.syncs.merge(slot.syncs);
    }
    return sum;
}

// The median second of those in which the load ran, and nothing held it up.
struct UsualSecond {
    double commits = 0, syncs = 0;
    double commit_ms = 0, sync_ms = 0;  // means
    std::optional<double> tps;          // by the load's own account
};

UsualSecond usual_second(const Fitting& fitting) {
    std::vector<const Interval*> calm, all;
    const Survey& survey = fitting.survey;
    const auto commits_in = [&](const Interval& interval) {
        return sum_of(survey.slots_in({fitting.time_at(interval.start_s), fitting.time_at(interval.end_s)}));
    };
    for (const Interval& interval : fitting.report.intervals) {
        if (interval.length_s() < 0.5 || !interval.syncs_per_s() || commits_in(interval).syncs.count == 0)
            continue;
        all.push_back(&interval);
        if (!interval.spike) calm.push_back(&interval);
    }
    // The load's first and last intervals are not whole ones.
    if (calm.size() > 2)
        std::erase_if(calm, [&](const Interval* one) { return one == all.front() || one == all.back(); });
    std::vector<double> commits, syncs, commit_ms, sync_ms, tps;
    for (const Interval* interval : calm.empty() ? all : calm) {
        const CommitSlot sum = commits_in(*interval);
        commits.push_back(static_cast<double>(sum.commits.count) / interval->timed_s());
        syncs.push_back(static_cast<double>(sum.syncs.count) / interval->timed_s());
        commit_ms.push_back(sum.commits.mean_ms());
        sync_ms.push_back(sum.syncs.mean_ms());
        if (interval->tps() > 0) tps.push_back(*interval->tps());
    }
    return {upper_median(commits), upper_median(syncs), upper_median(commit_ms), upper_median(sync_ms),
            tps.empty() ? std::nullopt : std::optional(upper_median(tps))};
}

// Clients with a schedule make up for a stall afterwards. Those that wait for each answer never do.
bool catches_up(const Fitting& fitting, double usual_per_s, int clients) {
    const std::span<const CommitSlot> slots =
        fitting.survey.slots_in({fitting.focus.from, fitting.focus.to + 2 * second});
    double behind = 0, most_behind = 0, usual_since = 0;
    for (const CommitSlot& slot : slots) {
        const double usual = usual_per_s * slot.timed_s();
        behind = std::max(behind + usual - static_cast<double>(slot.commits.count), 0.0);
        usual_since += usual;
        if (behind >= most_behind) most_behind = behind, usual_since = 0;
        const double by_chance = 4 * std::sqrt(usual_since);
        // The first rush shares its syncs, and may show as few commits.
        const double least = most_behind / 2 / (usual_since <= usual_per_s / 2 ? clients : 1);
        if (most_behind - behind > std::max(least, by_chance)) return true;
    }
    return false;
}

// How far behind their schedule the clients fell at least: one sync serves each of them once at most.
double least_lag_ms(std::span<const CommitSlot> slots, const ClientOptions& clients) {
    double due = 0, most_due = 0;
    for (const CommitSlot& slot : slots) {
        const auto served = static_cast<double>(slot.syncs.count * clients.count);
        due = std::max(due + clients.rate * slot.timed_s() - served, 0.0);
        if (served > 0) most_due = std::max(most_due, due);
    }
    return 1000 * most_due / clients.rate;
}

// Gives the transactions a second.
double fit_clients(Fitting& fitting, const UsualSecond& usual) {
    constexpr double busy_share = 0.8;
    const Survey& survey = fitting.survey;
    ClientOptions& clients = fitting.twin.load.clients;
    clients.count = static_cast<int>(std::clamp<std::size_t>(survey.most_committers, 1, max_clients));

    // Those who join another's sync may not be seen, and a load's transactions need not all write.
    const double syncing = usual.syncs * usual.sync_ms / 1000;
    const double most = syncing < busy_share ? usual.commits / (1 - syncing) : usual.commits * clients.count;
    const double rate = std::max(usual.tps ? std::min(*usual.tps, most) : usual.commits, 0.1);

    const bool has_load = !survey.samples.empty();
    if (!has_load) fitting.twin.gaps.insert(Gap::arrivals);
    const auto has_lag = [](const LoadSample& sample) { return sample.lag_ms.has_value(); };
    // pgbench's lines have a lag whenever there is a schedule.
    const bool would_tell = has_load && std::string_view(survey.samples.back().line).starts_with("progress:");
    if (std::ranges::any_of(survey.samples, has_lag) ||
        (!would_tell && catches_up(fitting, usual.commits, clients.count))) {
        clients.rate = three_digits(rate);
        return rate;
    }
    clients.rate = 0;
    const bool hides_followers =
        !usual.tps && usual.commits == usual.syncs && syncing >= busy_share && clients.count > 1;
    if (hides_followers) return rate * clients.count / 2;
    clients.think_time = round_time(clients.count / rate * second - usual.commit_ms * millisecond);
    return rate;
}

void fit_log(Fitting& fitting, double rate, double usual_commits) {
    const Survey& survey = fitting.survey;
    LoadOptions& load = fitting.twin.load;
    WalOptions& wal = load.wal;
    wal.sync_method = survey.log.call == CallName::write   ? WalSyncMethod::open_datasync
                      : survey.log.call == CallName::fsync ? WalSyncMethod::fsync
                                                           : WalSyncMethod::fdatasync;
    const bool is_direct = survey.direct_log_bytes > survey.log_bytes / 2;
    if (is_direct) load.direct_io = DirectIo::wal;
    const std::uint64_t block = survey.smallest_log_write >= 8 * kib ? 8 * kib : 4 * kib;
    wal.block_size = block == 8 * kib || is_direct ? block : 1;

    // Each sync writes the last partly filled block again.
    const CommitSlot sum = sum_of(survey.slots_in(fitting.window));
    const double added = sum.log_bytes - static_cast<double>(block * sum.syncs.count);
    const double transactions =
        static_cast<double>(sum.commits.count) * (usual_commits > 0 ? rate / usual_commits : 1);
    wal.record_size = static_cast<std::uint64_t>(
        three_digits(std::clamp<double>(added / std::max(transactions, 1.0), 64, 64 * mib)));

    const auto syncs = static_cast<double>(sum_of(survey.slots).syncs.count);
    const double journalled = survey.journal_commits / std::max(syncs, 1.0);
    if (survey.growing_syncs > syncs / 2 || (!fitting.report.metadata.calls_hooked && journalled > 0.9)) {
        wal.supply = SegmentSupply::appended;
    } else if (journalled > 0.05 && survey.journal_commits > 50) {
        wal.supply = SegmentSupply::fallocated;
    }
    wal.segment_size = wal.supply == SegmentSupply::recycled ? 16 * mib : 64 * mib;
    wal.max_size = 2 * wal.segment_size;
}

void take_figures(Fitting& fitting) {
    const Survey& survey = fitting.survey;
    CommitFigures& figures = fitting.twin.traced.figures;
    const CommitSlot sum = sum_of(survey.slots_in(fitting.window));
    double worst_ms =
        std::max(sum.commits.max_ms, fitting.incident != nullptr ? fitting.incident->worst_ms : 0);
    const ClientOptions& clients = fitting.twin.load.clients;
    if (clients.rate > 0 && fitting.incident != nullptr)
        worst_ms = std::max(worst_ms, least_lag_ms(survey.slots_in(fitting.focus), clients));
    Histogram transactions;
    for (const LoadSample& sample : survey.samples) {
        if (sample.time <= fitting.window.from || sample.time - sample.duration >= fitting.window.to)
            continue;
        transactions.merge(sample.histogram);
        worst_ms = std::max({worst_ms, worst_latency(sample), sample.histogram.max_ms});
    }
    if (worst_ms > 0) figures.worst_ms = three_digits(worst_ms);
    // Under a schedule, the calls do not show how long a transaction waited for its turn.
    if (transactions.count == 0 && clients.rate == 0) transactions = sum.commits;
    if (transactions.count > 0) figures.p99_ms = three_digits(transactions.quantile_ms(0.99));
    if (sum.syncs.count > 0) figures.sync_p99_ms = three_digits(sum.syncs.quantile_ms(0.99));
}

}  // namespace

void fit_committers(Fitting& fitting) {
    const LogFiles& log = fitting.survey.log;
    Twin& twin = fitting.twin;
    if (log.has_rival) twin.gaps.insert(Gap::other_logs);
    if (log.pattern.empty() || sum_of(fitting.survey.slots).syncs.count == 0) {
        twin.gaps.insert(Gap::no_commits);
        twin.load.clients.count = 1;
        twin.load.clients.rate = 0;
        twin.load.clients.think_time = 10 * millisecond;
    } else {
        const UsualSecond usual = usual_second(fitting);
        fit_log(fitting, fit_clients(fitting, usual), usual.commits);
    }
    take_figures(fitting);
}

}  // namespace wbt::twin
