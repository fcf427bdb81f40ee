// The recent past, as compressed chunks of a trace.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "analysis/report/builder.h"
#include "analysis/trace/writer.h"
#include "userspace/watch/long_calls.h"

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

// The setting in which a saved trace has its --threshold, in microseconds.
inline constexpr const char* threshold_remark = "watch.threshold_us";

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

    const Metadata& metadata() const { return metadata_; }
    std::uint64_t bytes() const { return bytes_; }
    Micros start() const { return chunks_.empty() ? open_start_ : chunks_.front().start; }

  private:
    struct Chunk {
        Micros start, end;
        std::shared_ptr<const std::string> bytes;
        std::string preface;  // for a trace that begins with it: the age of the calls then in progress

        std::uint64_t size() const { return bytes->size() + preface.size(); }
    };

    void keep_name(const RelationName& name);
    void close_chunk(Micros end);
    std::uint64_t resting_bytes() const;
    std::size_t excess_chunks(std::uint64_t most_bytes, Micros since) const;
    void drop(std::size_t chunks);

    Metadata metadata_;
    HistoryLimits limits_;
    std::uint64_t frame_bytes_;  // what a snapshot holds beside the chunks
    std::deque<Chunk> chunks_;
    std::uint64_t bytes_ = 0;
    std::deque<RelationName> names_;  // the latest; each is told only once
    std::uint64_t name_bytes_ = 0;
    LongCalls calls_;
    ChunkEncoder encoder_;
    std::string open_preface_;
    Micros open_start_;  // of the chunk that the encoder is filling
    Micros next_cut_;
    Micros now_;
};

}  // namespace wbt::watch
