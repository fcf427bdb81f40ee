// What is usual for a load or a crew: the figures of its latest calm intervals. No spike is among them, so a
// stall never becomes the baseline, however much of the run it fills.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

namespace wbt {

// How many intervals make a baseline, and how far ahead a run's first ones look for it.
constexpr std::size_t baseline_reach = 60;

class Usual {
  public:
    // The first is a latency, by which calm intervals are told from others. Any can be NaN, for unknown.
    using Figures = std::array<double, 8>;

    void learn(double time_s, const Figures& figures);
    // Forgets what is too old to be usual any more.
    void age_to(double time_s);

    // While few intervals are known, the calmest of those that `upcoming` gives count too.
    std::optional<Figures> typical(const std::function<std::vector<Figures>()>& upcoming);

  private:
    std::deque<Figures> calm_;
    double learnt_at_s_ = 0;
    std::optional<Figures> typical_;  // of calm_, a few intervals ago
    std::size_t learnt_since_ = 0;
};

}  // namespace wbt
