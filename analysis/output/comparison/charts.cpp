#include "analysis/output/comparison/pieces.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace wbt::compare {
namespace {

struct Side {
    const char* name;
    const std::vector<Run>& runs;
};

std::array<Side, 2> sides_of(const Comparison& comparison) {
    return {Side{"before", comparison.before}, Side{"after", comparison.after}};
}

class LogAxis {
  public:
    void include(double value) {
        if (value <= 0) return;
        low_ = std::min(low_, value / padding);
        high_ = std::max(high_, value * padding);
    }
    bool empty() const { return high_ == 0; }

    // From 0 to 1.
    double place(double value) const {
        return std::log(std::max(value, low_) / low_) / std::log(high_ / low_);
    }

    // At least `gap` of the axis apart.
    std::vector<double> ticks(double gap) const {
        const double decades = std::log10(high_ / low_);
        std::vector<double> values;
        for (auto power = static_cast<int>(std::floor(std::log10(low_))); std::pow(10, power) < high_;
             ++power) {
            for (const double step : {1.0, 1.2, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 6.0, 8.0}) {
                const bool round =
                    step == 1 || (decades < 0.3 / gap && (step == 2 || step == 5)) || decades < 0.8;
                const double value = step * std::pow(10, power);
                if (round && value >= low_ && value <= high_ &&
                    (values.empty() || place(value) - place(values.back()) >= gap))
                    values.push_back(value);
            }
        }
        return values;
    }

  private:
    static constexpr double padding = 1.15;
    double low_ = std::numeric_limits<double>::max(), high_ = 0;
};

// Only the curves stretch with the chart. Ticks are placed in percent, so that their type keeps its size.
std::string point(double across, double up) {
    return fmt::format("{:.1f},{:.1f} ", 1000 * across, 1000 * (1 - up));
}

std::string x_tick(double fraction, std::string_view label) {
    return fmt::format(R"(<line x1="{0:.1f}%" x2="{0:.1f}%" y2="100%"/>)"
                       R"(<text x="{0:.1f}%" y="100%" dy="17" text-anchor="middle">{1}</text>)",
                       100 * fraction, label);
}

std::string y_tick(double fraction, std::string_view label) {
    return fmt::format(R"(<line y1="{0:.1f}%" y2="{0:.1f}%" x2="100%"/>)"
                       R"(<text x="-6" y="{0:.1f}%" dy="4" text-anchor="end">{1}</text>)",
                       100 * (1 - fraction), label);
}

std::string chart(const std::string& ticks, const std::string& curves, std::string_view across,
                  std::string_view up) {
    return fmt::format(R"(<figure class="chart"><span class="up">{3}</span>)"
                       R"(<svg class="overlay" role="img" aria-label="{3} against {2}">{0})"
                       R"(<svg viewBox="0 0 1000 1000" preserveAspectRatio="none">{1}</svg></svg>)"
                       R"(<span class="across">{2}</span></figure>)",
                       ticks, curves, across, up);
}

double total_weight(const Distribution& distribution) {
    double total = 0;
    for (const Weighted& entry : distribution) total += entry.weight;
    return total;
}

std::vector<double> shares_by_bin(const Side& side, Distribution Run::*distribution, const LogAxis& axis) {
    constexpr std::size_t bins = 48;
    const auto runs =
        std::ranges::count_if(side.runs, [&](const Run& run) { return !(run.*distribution).empty(); });
    std::vector<double> shares(runs == 0 ? 0 : bins);
    for (const Run& run : side.runs) {
        const double total = total_weight(run.*distribution) * static_cast<double>(runs);
        for (const auto& [value, weight] : run.*distribution) {
            shares[std::min(static_cast<std::size_t>(axis.place(value) * bins), bins - 1)] += weight / total;
        }
    }
    return shares;
}

// The percentile axis is linear in nines: p90 is at 1 and p99 at 2. The maximum has a place of its own.
constexpr double most_nines = 4;

// As (latency, nines), from the histogram, or else from the percentiles that the run states.
Distribution percentile_curve(const Run& run) {
    Distribution curve;
    const double total = total_weight(run.latency_ms);
    double below = 0;
    for (const auto& [ms, count] : run.latency_ms) {
        curve.push_back({ms, std::min(-std::log10(1 - below / total), most_nines)});
        below += count;
    }
    if (!curve.empty()) {
        curve.push_back({curve.back().value, most_nines});
        return curve;
    }
    constexpr std::array<std::pair<const char*, double>, 5> stated{{{"latency_p50", 0.301},
                                                                    {"latency_p95", 1.301},
                                                                    {"latency_p99", 2},
                                                                    {"latency_p999", 3},
                                                                    {"latency_max", most_nines}}};
    for (const auto& [name, nines] : stated) {
        if (run.figures.contains(name)) curve.push_back({run.figures.at(name), nines});
    }
    return curve.size() > 1 ? curve : Distribution();
}

}  // namespace

std::string density_chart(const Comparison& comparison, Distribution Run::*distribution,
                          std::string_view across, std::string_view up) {
    const auto sides = sides_of(comparison);
    LogAxis axis;
    for (const Side& side : sides) {
        for (const Run& run : side.runs) {
            for (const Weighted& entry : run.*distribution) axis.include(entry.value);
        }
    }
    if (axis.empty()) return {};
    const std::array shares{shares_by_bin(sides[0], distribution, axis),
                            shares_by_bin(sides[1], distribution, axis)};
    if (shares[0].empty() || shares[1].empty()) return {};

    const double tallest =
        std::ceil(std::max(std::ranges::max(shares[0]), std::ranges::max(shares[1])) * 10) / 10;
    std::string ticks, svg;
    for (const double tick : axis.ticks(0.16)) ticks += x_tick(axis.place(tick), fmt::format("{:g}", tick));
    for (const double height : {0.0, 0.5, 1.0})
        ticks += y_tick(height, fmt::format("{:.0f}%", 100 * height * tallest));
    for (std::size_t side = 0; side < sides.size(); ++side) {
        const double step = 1 / static_cast<double>(shares[side].size());
        std::string points = point(0, 0);
        double left = 0;
        for (const double share : shares[side]) {
            points += point(left, share / tallest) + point(left + step, share / tallest);
            left += step;
        }
        svg += fmt::format(R"(<polygon class="{}" points="{}"/>)", sides[side].name, points + point(1, 0));
    }
    return chart(ticks, svg, across, up);
}

std::string percentile_chart(const Comparison& comparison) {
    LogAxis axis;
    std::vector<std::pair<const char*, Distribution>> curves;
    for (const Side& side : sides_of(comparison)) {
        const std::size_t earlier = curves.size();
        for (const Run& run : side.runs) {
            Distribution curve = percentile_curve(run);
            for (const Weighted& entry : curve) axis.include(entry.value);
            if (!curve.empty()) curves.emplace_back(side.name, std::move(curve));
        }
        if (curves.size() == earlier || axis.empty()) return {};
    }
    std::string ticks, svg;
    for (const auto& [nines, label] :
         {std::pair(0.301, "p50"), {1, "p90"}, {2, "p99"}, {3, "p99.9"}, {4, "max"}}) {
        ticks += x_tick(nines / most_nines, label);
    }
    for (const double tick : axis.ticks(0.08)) ticks += y_tick(axis.place(tick), fmt::format("{:g}", tick));
    for (const auto& [side, curve] : curves) {
        std::string points;
        for (const auto& [ms, nines] : curve) points += point(nines / most_nines, axis.place(ms));
        svg += fmt::format(R"(<polyline class="{}" points="{}"/>)", side, points);
    }
    return chart(ticks, svg, "percentile; a line for each run", "latency, ms (log scale)");
}

std::string run_dots(const Samples& samples) {
    const double largest =
        std::max({std::ranges::max(samples.before), std::ranges::max(samples.after), 1e-12});
    std::string svg =
        R"(<svg class="overlay dots" viewBox="0 0 200 18" aria-hidden="true"><path d="M5 0V18M5 9H195"/>)";
    const auto add = [&](const char* side, const std::vector<double>& values, int y) {
        for (const double value : values) {
            svg += fmt::format(R"(<circle class="{}" cx="{:.1f}" cy="{}" r="3"/>)", side,
                               5 + 190 * value / largest, y);
        }
    };
    add("before", samples.before, 6);
    add("after", samples.after, 12);
    return svg + "</svg>";
}

}  // namespace wbt::compare
