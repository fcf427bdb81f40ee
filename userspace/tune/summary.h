#pragma once

#include <string>
#include <vector>

#include <cstdint>
#include <optional>
#include "analysis/trace/metadata.h"
#include "userspace/tune/candidates.h"

namespace wbt::tune {

// Turns the trials into settings. Every recommendation quotes the figures that it rests on.
struct Recommendation {
    std::string system;  // "postgresql.conf", "rocksdb", "sysctl", "wbtrace run"
    std::string setting;
    std::string value;
    std::string evidence;
    std::string trial;  // the name of the candidate whose figures the evidence quotes first
};

// `background_threshold` is how much dirty memory the kernel now lets gather before it writes any.
// A system whose candidates were not all measured gets no recommendation.
std::vector<Recommendation> recommend(const std::vector<Measured>& measured, Micros target_latency,
                                      std::optional<std::uint64_t> background_threshold);

// The same for a twin, whose trials are in its own server's settings.
std::vector<Recommendation> recommend_for(const twin::Twin& twin, const std::vector<Measured>& measured);

// Why no pacing can do; empty unless the trials show that.
std::string why_too_small(const twin::Twin& twin, const std::vector<Measured>& measured,
                          Micros target_latency);

struct Summary {
    Metadata machine;
    TuneOptions options;
    TuneResult result;
    std::vector<Recommendation> recommendations;
    std::vector<std::string> warnings;
    std::string too_small;
};

// Adds the recommendations, and warnings about what limits them.
Summary summarize(Metadata machine, const TuneOptions& options, TuneResult result);

std::string summary_text(const Summary& summary, std::size_t width);
std::string summary_json(const Summary& summary);

}  // namespace wbt::tune
