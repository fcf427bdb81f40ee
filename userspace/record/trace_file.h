#pragma once

#include <atomic>
#include <future>
#include <optional>
#include <string>

#include "analysis/trace/writer.h"
#include "userspace/record/worker.h"
#include "userspace/sys/files.h"

namespace wbt {

// Writes a trace as it is recorded. While its disk is stalled the chunks wait in memory.
class TraceFile {
  public:
    using Creation = std::shared_future<Result<UniqueFd>>;

    TraceFile(Creation file, std::string name, const Metadata& metadata);

    void add(const Event& event);
    bool failed() const { return failed_; }
    Result<void> close();

  private:
    void write(const std::string& bytes);
    void end_chunk();

    Creation file_;
    std::string name_;
    ChunkEncoder encoder_;
    Micros chunk_start_;
    Micros last_time_;
    Micros stored_until_;
    std::uint64_t events_in_chunk_ = 0;
    Result<void> outcome_;  // the writer's, until it has ended
    std::atomic<bool> failed_ = false;
    std::optional<Worker<std::string>> writer_;
};

}  // namespace wbt
