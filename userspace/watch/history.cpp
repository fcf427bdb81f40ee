#include "userspace/watch/history.h"

#include <cstdio>

#include "userspace/sys/clock.h"
#include "userspace/sys/files.h"

namespace wbt::watch {

std::uint64_t Snapshot::bytes() const {
    std::uint64_t sum = 0;
    for (const auto& piece : pieces) sum += piece->size();
    return sum;
}

Result<void> Snapshot::write_to(int fd, const std::string& name) const {
    for (const auto& piece : pieces) WBT_CHECK(write_all(fd, *piece, name));
    return {};
}

Result<Report> Snapshot::analyse(const ReportOptions& options) const {
    std::string whole;
    whole.reserve(bytes());
    for (const auto& piece : pieces) whole += *piece;
    TraceReader::File file(fmemopen(whole.data(), whole.size(), "r"), std::fclose);
    if (!file) return fail_errno(errno, "cannot read the history");
    WBT_TRY(reader, TraceReader::open(std::move(file), "the history"));
    ReportBuilder builder(reader.metadata(), options);
    return builder.finish(reader.read([&](const Event& event) { builder.add(event); }));
}

History::History(Metadata metadata, HistoryLimits limits)
    : metadata_(std::move(metadata)),
      limits_(limits),
      frame_bytes_(trace_header(metadata_).size() + kib),
      open_start_(metadata_.start),
      next_cut_(metadata_.start + second),
      now_(metadata_.start) {}

void History::add(const Event& event) {
    now_ = time_of(event);
    if (now_ > next_cut_) {
        // On the run's own seconds, so that a saved trace has the same intervals as the live analysis.
        const Micros cut = now_ - 1 - (now_ - 1 - metadata_.start) % second;
        close_chunk(cut);
        next_cut_ = cut + second;
    }
    // It holds after its chunk has gone.
    if (const auto* found = std::get_if<ServerFound>(&event)) take_servers(found->facts, metadata_);
    encoder_.add(event);
    if (encoder_.full()) close_chunk(now_);
}

void History::close_chunk(Micros end) {
    if (encoder_.empty()) return;
    std::string bytes = encoder_.finish();
    bytes.shrink_to_fit();
    bytes_ += bytes.size();
    chunks_.push_back(
        {std::exchange(open_start_, end), end, std::make_shared<std::string>(std::move(bytes))});
}

// Leaves room for the chunk that is being filled, so that a snapshot can hold it too.
std::uint64_t History::resting_bytes() const {
    return limits_.bytes - std::min(limits_.bytes / 2, mib);
}

std::size_t History::excess_chunks(std::uint64_t most_bytes, Micros since) const {
    std::size_t excess = 0;
    for (std::uint64_t kept = bytes_ + frame_bytes_; excess + 1 < chunks_.size(); ++excess) {
        const Chunk& oldest = chunks_[excess];
        if (kept <= most_bytes && oldest.end > since) break;
        kept -= oldest.bytes->size();
    }
    return excess;
}

Micros History::start_once_trimmed() const {
    return chunks_.empty() ? open_start_ : chunks_[excess_chunks(resting_bytes(), now_ - limits_.age)].start;
}

void History::trim() {
    drop(excess_chunks(resting_bytes(), now_ - limits_.age));
}

void History::drop(std::size_t chunks) {
    for (; chunks > 0; --chunks) {
        bytes_ -= chunks_.front().bytes->size();
        chunks_.pop_front();
    }
}

Snapshot History::snapshot(const std::string& trigger) {
    close_chunk(now_);
    drop(excess_chunks(limits_.bytes, 0));
    Metadata metadata = metadata_;
    metadata.start = start();
    // Over weeks the wall clock is stepped and slewed, so it is read afresh.
    metadata.start_unix = std::max<Micros>(unix_now() - (trace_now() - metadata.start), 0);
    metadata.remarks["watch.trigger"] = trigger;
    Snapshot snapshot{metadata, now_, {std::make_shared<std::string>(trace_header(metadata))}};
    for (const Chunk& chunk : chunks_) snapshot.pieces.push_back(chunk.bytes);
    snapshot.pieces.push_back(std::make_shared<std::string>(trace_end()));
    return snapshot;
}

}  // namespace wbt::watch
