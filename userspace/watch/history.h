// The recent past, as compressed chunks of a trace.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "analysis/report/builder.h"
#include "analysis/trace/writer.h"

namespace wbt::watch {

// A whole trace. It shares its chunks with the history, so taking one copies no event.
struct Snapshot {
    Metadata metadata;
    Micros end = 0;
    std::vector<std::shared_ptr<const std::string>> pieces;  // header, chunks, end

    std::uint64_t bytes() const;
    Result<void> write_to(int fd, const std::string& name) const;
    Result<Report> analyse(const ReportOptions& options = {}) const;
};

struct HistoryLimits {
    Micros age = 60 * second;
    std::uint64_t bytes = 16 * mib;  // of a snapshot
};

class History {
  public:
    History(Metadata metadata, HistoryLimits limits);

    // Events must come in time order. Nothing is dropped until trim().
    void add(const Event& event);

    // Where the history would start after trim().
    Micros start_once_trimmed() const;
    void trim();

    // `trigger` is stored in the trace as the setting "watch.trigger".
    Snapshot snapshot(const std::string& trigger);

    std::uint64_t bytes() const { return bytes_; }
    Micros start() const { return chunks_.empty() ? open_start_ : chunks_.front().start; }

  private:
    struct Chunk {
        Micros start, end;
        std::shared_ptr<const std::string> bytes;
    };

    void close_chunk(Micros end);
    std::uint64_t resting_bytes() const;
    std::size_t excess_chunks(std::uint64_t most_bytes, Micros since) const;
    void drop(std::size_t chunks);

    Metadata metadata_;
    HistoryLimits limits_;
    std::uint64_t frame_bytes_;  // what a snapshot holds beside the chunks
    std::deque<Chunk> chunks_;
    std::uint64_t bytes_ = 0;
    ChunkEncoder encoder_;
    Micros open_start_;  // of the chunk that the encoder is filling
    Micros next_cut_;
    Micros now_;
};

}  // namespace wbt::watch
