#include "analysis/compare/metrics.h"

#include <algorithm>
#include <array>
#include <functional>

#include "analysis/stats/welch.h"

namespace wbt::compare {
namespace {

// A value known only to its bucket, which is up to 3.1% wide, deviates by 3.1% / sqrt(12).
constexpr double quantile_resolution = 0.009;
// Less than this share of the waiting is left out: every metric makes the others' tests stricter.
constexpr double least_share = 0.01;

struct Known {
    const char *name, *label, *unit;
    bool primary = false, higher_is_better = false;
    double resolution = 0;
};

constexpr std::array known_figures{
    Known{"tps", "throughput", "tps", true, true},
    Known{"ops_per_s", "throughput", "ops/s", true, true},
    Known{"elapsed", "elapsed time", "s", true},
    Known{"latency_mean", "latency mean", "ms"},
    Known{"latency_stddev", "latency stddev", "ms"},
    Known{"latency_p50", "latency p50", "ms", false, false, quantile_resolution},
    Known{"latency_p95", "latency p95", "ms", false, false, quantile_resolution},
    Known{"latency_p99", "latency p99", "ms", true, false, quantile_resolution},
    Known{"latency_p999", "latency p99.9", "ms", false, false, quantile_resolution},
    Known{"latency_max", "latency max", "ms"},
    Known{"sync_mean", "sync mean", "ms"},
    Known{"sync_stddev", "sync stddev", "ms"},
    Known{"sync_p50", "sync p50", "ms", false, false, quantile_resolution},
    Known{"sync_p95", "sync p95", "ms", false, false, quantile_resolution},
    Known{"sync_p99", "sync p99", "ms", true, false, quantile_resolution},
    Known{"sync_p999", "sync p99.9", "ms", false, false, quantile_resolution},
    Known{"sync_max", "sync max", "ms"},
};

using Value = std::optional<double>;
using Reader = std::function<Value(const Run&)>;

Value figure(const Figures& figures, const std::string& name) {
    const auto found = figures.find(name);
    return found == figures.end() ? Value() : found->second;
}

class Collector {
  public:
    Collector(const std::vector<Run>& before, const std::vector<Run>& after)
        : before_(before), after_(after), unit_(before, after) {}

    std::vector<Metric> collect() {
        add_figures("", [](const Run& run) { return &run.figures; });
        add_stalled_seconds();
        add_methods();
        add_waiting();
        return std::move(metrics_);
    }

  private:
    std::optional<Samples> read(const Reader& reader) const {
        Samples samples;
        for (const auto& [runs, values] : {std::pair(&before_, &samples.before), {&after_, &samples.after}}) {
            for (const Run& run : *runs) {
                if (const Value value = reader(run)) values->push_back(*value);
            }
            if (values->empty()) return std::nullopt;
        }
        return samples;
    }

    std::optional<Samples> read_waiting(const std::function<double(const RunWaiting&)>& ms_of) const {
        return read(
            [&](const Run& run) { return run.waiting ? ms_of(*run.waiting) / unit_.divisor(run) : Value(); });
    }

    void add_figures(const std::string& group, const std::function<const Figures*(const Run&)>& figures_of) {
        for (const Known& known : known_figures) {
            auto samples = read([&](const Run& run) {
                const Figures* figures = figures_of(run);
                return figures == nullptr ? Value() : figure(*figures, known.name);
            });
            if (!samples) continue;
            samples->higher_is_better = known.higher_is_better;
            samples->resolution = known.resolution;
            const std::string name = group.empty() ? known.name : group + "." + known.name;
            metrics_.push_back({name, group, known.label, known.unit, known.primary, *samples});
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
        std::vector<std::string> ids;
        for (const Run& run : before_) {
            for (const RunMethod& method : run.methods) {
                if (std::ranges::find(ids, method.id) == ids.end()) ids.push_back(method.id);
            }
        }
        for (const std::string& id : ids) {
            add_figures(id, [&](const Run& run) {
                const auto method = std::ranges::find(run.methods, id, &RunMethod::id);
                return method == run.methods.end() ? nullptr : &method->figures;
            });
        }
    }

    void add_waiting() {
        auto total = read_waiting([](const RunWaiting& waiting) { return waiting.total; });
        if (!total) return;
        total_before_ = moments_of(total->before).mean;
        total_after_ = moments_of(total->after).mean;
        const std::string group = "Waiting on the file system";
        const bool nothing_else = std::ranges::none_of(metrics_, &Metric::primary);
        add_amount({"waiting", group, "in all", "", nothing_else, *total});
        add_amount({"waiting_in_stalls", group, "in stalls", "", false,
                    *read_waiting([](const RunWaiting& waiting) { return waiting.in_stalls; })});
        add_breakdown("call.", "Time in sync calls", &RunWaiting::by_sync_call, 0);
        add_breakdown("cause.", "Waiting by cause", &RunWaiting::by_cause, least_share);
        add_breakdown("wait.", "Waiting by wait kind", &RunWaiting::by_kind, least_share);
    }

    void add_amount(Metric metric) {
        metric.unit = unit_.symbol();
        metric.samples.whole = total_before_;
        metrics_.push_back(std::move(metric));
    }

    // Largest first.
    void add_breakdown(const std::string& prefix, const std::string& group, Figures RunWaiting::*part,
                       double least) {
        Figures names;
        for (const auto* side : {&before_, &after_}) {
            for (const Run& run : *side) {
                if (run.waiting) names.merge(Figures(*run.waiting.*part));
            }
        }
        std::multimap<double, Metric, std::greater<>> by_size;
        for (const auto& entry : names) {
            const std::string& name = entry.first;
            const Samples samples =
                *read_waiting([&](const RunWaiting& waiting) { return figure_or_zero(waiting.*part, name); });
            const double size = moments_of(samples.before).mean + moments_of(samples.after).mean;
            if (size > least * (total_before_ + total_after_)) {
                by_size.emplace(size, Metric{prefix + name, group, name, "", false, samples});
            }
        }
        for (auto& [size, metric] : by_size) add_amount(std::move(metric));
    }

    const std::vector<Run>&before_, &after_;
    WaitingUnit unit_;
    double total_before_ = 0, total_after_ = 0;
    std::vector<Metric> metrics_;
};

}  // namespace

WaitingUnit::WaitingUnit(const std::vector<Run>& before, const std::vector<Run>& after) {
    const auto lacks_load = [](const Run& run) { return run.waiting && run.transactions <= 0; };
    per_transaction_ = std::ranges::none_of(before, lacks_load) && std::ranges::none_of(after, lacks_load);
}

double figure_or_zero(const Figures& figures, const std::string& name) {
    return figure(figures, name).value_or(0);
}

std::vector<Metric> collect_metrics(const std::vector<Run>& before, const std::vector<Run>& after) {
    return Collector(before, after).collect();
}

}  // namespace wbt::compare
