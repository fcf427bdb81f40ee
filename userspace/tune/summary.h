#pragma once

#include <string>
#include <vector>

#include "analysis/trace/metadata.h"
#include "userspace/tune/recommend.h"
#include "userspace/tune/tuner.h"

namespace wbt::tune {

struct Summary {
    Metadata machine;
    TuneOptions options;
    TuneResult result;
    std::vector<Recommendation> recommendations;
    std::vector<std::string> warnings;
};

// Adds the recommendations, and warnings about what limits them.
Summary summarize(Metadata machine, const TuneOptions& options, TuneResult result);

std::string summary_text(const Summary& summary, std::size_t width);
std::string summary_json(const Summary& summary);

}  // namespace wbt::tune
