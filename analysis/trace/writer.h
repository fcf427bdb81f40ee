// Turns events into the bytes of a trace: trace_header(), any number of chunks, trace_end().
// docs/trace-format.md describes them.
#pragma once

#include <memory>
#include <string>

#include "analysis/trace/event.h"
#include "analysis/trace/metadata.h"

namespace wbt {

std::string trace_header(const Metadata& metadata);
std::string trace_end();

// Each chunk holds all the names that its events use, so any run of chunks is a valid trace.
class ChunkEncoder {
  public:
    ChunkEncoder();
    ~ChunkEncoder();

    void add(const Event& event);

    bool empty() const;
    // The caller must finish() now, or the chunk could pass the readers' limit.
    bool full() const;

    // The chunk with the events added since the last call.
    std::string finish();

  private:
    class State;
    std::unique_ptr<State> state_;
};

}  // namespace wbt
