// The settings of a run in which somebody changed them: those that were in force for longest.
#pragma once

#include <fmt/format.h>

#include <set>

#include "analysis/attribution/blame.h"
#include "analysis/report/report.h"

namespace wbt {

class TuningHistory {
  public:
    TuningHistory(const Metadata& metadata, Span range)
        : range_(range), since_(metadata.start), current_(tuning_of(metadata)) {}

    void add(const Retuning& change) {
        end_current(change.time);
        for (const auto& [name, value] : current_) {
            const auto now = change.settings.find(name);
            if (change.time > range_.from && change.time <= range_.to && now != change.settings.end() &&
                now->second != value && changed_.size() < most_names)
                changed_.insert(name.substr(name.rfind('.') + 1));
        }
        current_ = change.settings;
        is_retuned_ = true;
    }

    void finish(Micros end, Report& report) {
        if (!is_retuned_) return;
        end_current(end);
        take_tuning(longest_, report.metadata);
        if (changed_.empty()) return;
        report.warnings.emplace_back(fmt::format(
            "{} changed during the run; the settings shown held for longest", fmt::join(changed_, ", ")));
    }

  private:
    static constexpr std::size_t most_names = 16;

    void end_current(Micros time) {
        const Micros held =
            std::max<Micros>(Span{std::exchange(since_, time), time}.within(range_).length(), 0);
        if (held < longest_held_) return;
        longest_held_ = held;
        longest_ = current_;
    }

    Span range_;
    Micros since_, longest_held_ = 0;
    Settings current_, longest_;
    std::set<std::string> changed_;
    bool is_retuned_ = false;
};

}  // namespace wbt
