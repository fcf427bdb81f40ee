#include "analysis/compare/metrics.h"

#include <algorithm>
#include <functional>
#include <set>
#include <span>

#include "analysis/compare/catalogue.h"
#include "analysis/stats/welch.h"

namespace wbt::compare {
namespace {

// Less than this share of the waiting is left out: every metric makes the others' tests stricter.
constexpr double least_share = 0.01;

using Value = std::optional<double>;
using Reader = std::function<Value(const Run&)>;

Value figure(const Figures& figures, const std::string& name) {
    const auto found = figures.find(name);
    return found == figures.end() ? Value() : found->second;
}

bool has_several_jobs(const Run& run) {
    return std::ranges::count_if(run.methods, [](const RunMethod& method) {
               return method.is_job && !method.id.ends_with("sync") && method.figures.contains("latency_max");
           }) > 1;
}

class Collector {
  public:
    Collector(const std::vector<Run>& before, const std::vector<Run>& after)
        : before_(before), after_(after), unit_(before, after) {}

    std::vector<Metric> collect() {
        add_figures(
            "", [](const Run& run) { return &run.figures; }, all_runs(&Run::is_paced));
        add_stalled_seconds();
        add_methods();
        add_own_metrics();
        const bool nothing_else = std::ranges::none_of(metrics_, &Metric::primary);
        add_kernel_figures();
        add_waiting(nothing_else);
        return std::move(metrics_);
    }

  private:
    bool all_runs(const std::function<bool(const Run&)>& holds) const {
        return std::ranges::all_of(before_, holds) && std::ranges::all_of(after_, holds);
    }

    std::optional<Samples> read(const Reader& reader) const {
        Samples samples{.paired = true};
        for (const auto& [runs, values] : {std::pair(&before_, &samples.before), {&after_, &samples.after}}) {
            for (const Run& run : *runs) {
                if (const Value value = reader(run)) values->push_back(*value);
            }
            if (values->empty()) return std::nullopt;
            samples.paired &= values->size() == runs->size();
        }
        return samples;
    }

    void add_figures(const std::string& group, const std::function<const Figures*(const Run&)>& figures_of,
                     bool is_paced) {
        const std::string prefix = group.empty() ? "" : group + ".";
        const auto first = std::ssize(metrics_);
        for (const LoadFigure& known : load_figures) {
            auto samples = read([&](const Run& run) {
                const Figures* figures = figures_of(run);
                return figures == nullptr ? Value() : figure(*figures, known.name);
            });
            if (!samples) continue;
            samples->higher_is_better = known.is_throughput;
            samples->resolution = known.resolution;
            // In points: a steady load's 0.1% can triple and mean nothing.
            if (std::string_view(known.unit) == "%") samples->whole = 100;
            Metric& metric = metrics_.emplace_back(
                Metric{prefix + known.name, group, known.label, known.unit, known.primary, *samples});
            // A side that cannot keep its rate must not pass.
            metric.is_guard = is_paced && known.is_throughput && std::exchange(metric.primary, false);
        }
        // The nearest thing to a tail that the tool gives. Without a fixed rate the mean only mirrors
        // throughput.
        for (const std::string name :
             {"latency_p99", "sync_p99", "latency_p95", "interval_p99", "interval_p95", "latency_mean"}) {
            const auto tail =
                std::ranges::find(metrics_.begin() + first, metrics_.end(), prefix + name, &Metric::name);
            if (tail == metrics_.end()) continue;
            tail->primary = is_paced || name != "latency_mean";
            break;
        }
    }

    void add_stalled_seconds() {
        double shortest_s = 3600;
        auto samples = read([&](const Run& run) {
            const Value seconds = figure(run.figures, "stalled_seconds");
            if (!seconds || run.duration_s <= 0) return Value();
            shortest_s = std::min(shortest_s, run.duration_s);
            return Value(*seconds * 60 / run.duration_s);
        });
        if (!samples) return;
        samples->whole = moments_of(samples->before).mean;
        // They are counted in whole seconds, and a count of rare events varies by at least one.
        samples->resolution = 60 / shortest_s;
        metrics_.push_back({"stalled_seconds", "", "stalled", "s/min", false, *samples});
    }

    void add_methods() {
        std::set<std::string> seen;
        const auto pooled_count = std::ssize(metrics_);
        int timed_jobs = 0;
        for (const Run& one : before_) {
            for (const RunMethod& method : one.methods) {
                if (!seen.insert(method.id).second) continue;
                const std::size_t first = metrics_.size();
                const auto figures_of = [&](const Run& run) {
                    const auto same = std::ranges::find(run.methods, method.id, &RunMethod::id);
                    return same == run.methods.end() ? nullptr : &same->figures;
                };
                add_figures(method.id, figures_of, method.is_paced);
                if (!method.is_job || !method.figures.contains("latency_max")) continue;
                for (Metric& metric : std::span(metrics_).subspan(first)) {
                    // Pauses that get longer also get rarer, and so can slip past the p99. The bystander
                    // makes too few calls for any percentile.
                    const bool stands_by = method.id == bystander_id;
                    metric.is_guard |= metric.name.ends_with(stands_by ? "latency_mean" : "latency_p999");
                    metric.primary &= !stands_by;
                    timed_jobs += !stands_by;
                }
            }
        }
        if (timed_jobs == 0) return;
        // The load's figures only pool those of its jobs.
        for (Metric& metric : std::span(metrics_).first(pooled_count)) {
            if (metric.name == "stalled_seconds" || metric.name == "variation") continue;
            metric.is_repeat = true;
            metric.primary = metric.is_guard = false;
        }
    }

    void add_own_metrics() {
        OwnMetrics all;
        for (const Run& run : before_) all.merge(OwnMetrics(run.own_metrics));
        for (const auto& entry : all) {
            const auto& [name, own] = entry;
            auto samples = read([&](const Run& run) {
                const auto same = run.own_metrics.find(entry.first);
                const bool is_there = same != run.own_metrics.end() && same->second.unit == entry.second.unit;
                return is_there ? same->second.value : Value();
            });
            if (!samples) continue;
            samples->higher_is_better = own.higher_is_better.value_or(false);
            metrics_.push_back(
                {"own." + name, "The command's", name, own.unit, own.higher_is_better.has_value(), *samples});
            metrics_.back().is_neutral = !own.higher_is_better;
        }
    }

    void add_kernel_figures() {
        for (const KernelFigure& known : kernel_figures) {
            double least = known.least;
            auto samples = read([&](const Run& run) {
                if (std::string_view(known.unit) == "1/s" && run.duration_s > 0)
                    least = std::max(least, 1 / run.duration_s);
                if (std::string_view(known.name) != "disk.per_byte") return figure(run.activity, known.name);
                const Value rate = run.written_bytes > 0 ? figure(run.activity, "disk.written") : Value();
                return rate ? *rate * mib * run.duration_s / run.written_bytes : rate;
            });
            if (!samples) continue;
            const double size = std::max(moments_of(samples->before).mean, moments_of(samples->after).mean);
            samples->resolution = size > 0 ? std::clamp(least / size, 0.005, 10.0) : 0;
            metrics_.push_back({.name = known.name,
                                .group = known.group,
                                .label = known.label,
                                .unit = known.unit,
                                .samples = *samples,
                                .is_neutral = known.sense == Sense::neutral,
                                .is_repeat = size == 0,
                                .subject = known.subject});
        }
    }

    // Some waiting of each traced run, and what it is divided by.
    struct Account {
        std::map<const Run*, std::pair<RunWaiting, double>> of_runs;
        std::string prefix, heading, unit;
        double total_before = 0, total_after = 0;
    };

    std::optional<Samples> read_waiting(const Account& account,
                                        const std::function<double(const RunWaiting&)>& ms_of) const {
        return read([&](const Run& run) {
            const auto entry = account.of_runs.find(&run);
            return entry == account.of_runs.end() ? Value()
                                                  : ms_of(entry->second.first) / entry->second.second;
        });
    }

    void add_waiting(bool is_primary) {
        Account load{.heading = "Waiting", .unit = unit_.symbol()};
        Account others{.prefix = "others.", .heading = "Other jobs' waiting", .unit = "ms/s"};
        for (const auto* side : {&before_, &after_}) {
            for (const Run& run : *side) {
                if (!run.waiting) continue;
                load.of_runs[&run] = {unit_.part_of(run), unit_.divisor(run)};
                others.of_runs[&run] = {run.other_jobs, run.duration_s};
            }
        }
        add_account(load, is_primary);
        const auto are_idle = [](const Run& run) {
            return run.other_jobs.total == 0 && run.other_jobs.by_sync_call.empty();
        };
        if (unit_.per_transaction() && !all_runs(are_idle)) add_account(others, false);
    }

    void add_account(Account& account, bool is_primary) {
        const auto total = read_waiting(account, &RunWaiting::total);
        if (!total) return;
        account.total_before = moments_of(total->before).mean;
        account.total_after = moments_of(total->after).mean;
        const std::string group = account.heading + " on the file system";
        add_amount(account, {"waiting", group, "in all", "", is_primary, *total});
        add_amount(account, {"waiting_in_stalls", group, "in stalls", "", false,
                             *read_waiting(account, &RunWaiting::in_stalls)});
        add_breakdown(account, "call.",
                      account.prefix.empty() ? "Time in sync calls" : "Other jobs' time in sync calls",
                      &RunWaiting::by_sync_call, 0);
        add_breakdown(account, "cause.", account.heading + " by cause", &RunWaiting::by_cause, least_share);
        add_breakdown(account, "wait.", account.heading + " by wait kind", &RunWaiting::by_kind, least_share);
    }

    void add_amount(const Account& account, Metric metric) {
        // A sync call that only other jobs make needs no second name.
        if (!metric.name.starts_with("call.") || std::ranges::count(metrics_, metric.name, &Metric::name) > 0)
            metric.name.insert(0, account.prefix);
        metric.unit = account.unit;
        metric.has_groups_unit = true;
        metric.samples.whole = account.total_before;
        metrics_.push_back(std::move(metric));
    }

    // Largest first.
    void add_breakdown(const Account& account, const std::string& prefix, const std::string& group,
                       Figures RunWaiting::*part, double least) {
        Figures names;
        for (const auto& [run, entry] : account.of_runs) names.merge(Figures(entry.first.*part));
        std::multimap<double, Metric, std::greater<>> by_size;
        for (const auto& entry : names) {
            const std::string& name = entry.first;
            const Samples samples = *read_waiting(
                account, [&](const RunWaiting& waiting) { return figure_or_zero(waiting.*part, name); });
            const double size = moments_of(samples.before).mean + moments_of(samples.after).mean;
            if (size > least * (account.total_before + account.total_after)) {
                by_size.emplace(size, Metric{prefix + name, group, name, "", false, samples});
            }
        }
        for (auto& [size, metric] : by_size) add_amount(account, std::move(metric));
    }

    const std::vector<Run>&before_, &after_;
    WaitingUnit unit_;
    std::vector<Metric> metrics_;
};

}  // namespace

WaitingUnit::WaitingUnit(const std::vector<Run>& before, const std::vector<Run>& after) {
    const auto lacks_load = [](const Run& run) {
        return run.waiting && (run.transactions <= 0 || has_several_jobs(run));
    };
    per_transaction_ = std::ranges::none_of(before, lacks_load) && std::ranges::none_of(after, lacks_load);
}

RunWaiting WaitingUnit::part_of(const Run& run) const {
    RunWaiting waiting = *run.waiting;
    if (per_transaction_) waiting.subtract(run.other_jobs);
    return waiting;
}

double figure_or_zero(const Figures& figures, const std::string& name) {
    return figure(figures, name).value_or(0);
}

std::vector<Metric> collect_metrics(const std::vector<Run>& before, const std::vector<Run>& after) {
    return Collector(before, after).collect();
}

}  // namespace wbt::compare
