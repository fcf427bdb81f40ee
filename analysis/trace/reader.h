#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/base/result.h"
#include "analysis/trace/event.h"
#include "analysis/trace/metadata.h"

namespace wbt {

// Whether a file that starts with these bytes is a trace.
bool looks_like_trace(std::string_view first_bytes);

struct TraceCondition {
    bool complete = false;  // it ends as the recorder ends it, and no chunk is damaged
    std::vector<std::string> warnings;
};

class TraceReader {
  public:
    using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

    static Result<TraceReader> open(const std::string& path);
    static Result<TraceReader> open(File file, const std::string& name);

    const Metadata& metadata() const { return metadata_; }

    // Gives `sink` the events of every whole chunk, in time order. Damage becomes a Loss event.
    TraceCondition read(const EventSink& sink);

  private:
    TraceReader(File file, Metadata metadata) : file_(std::move(file)), metadata_(std::move(metadata)) {}

    File file_;
    Metadata metadata_;
};

}  // namespace wbt
