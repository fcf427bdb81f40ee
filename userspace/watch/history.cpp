#include "userspace/watch/history.h"

#include <cstdio>

#include "userspace/sys/clock.h"
#include "userspace/sys/files.h"

namespace wbt::watch {
namespace {

using Unread = std::deque<std::string_view>;

ssize_t read_pieces(void* cookie, char* buffer, std::size_t size) {
    Unread& unread = *static_cast<Unread*>(cookie);
    while (!unread.empty() && unread.front().empty()) unread.pop_front();
    if (unread.empty()) return 0;
    const std::size_t taken = unread.front().copy(buffer, size);
    unread.front().remove_prefix(taken);
    return static_cast<ssize_t>(taken);
}

// No less than it takes in a trace's header.
std::uint64_t stored_size(const RelationName& name) {
    return name.server.size() + name.file.size() + name.relation.size() + 24;
}

}  // namespace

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
    // A copy in one piece would double the history's memory.
    Unread unread;
    for (const auto& piece : pieces) unread.emplace_back(*piece);
    TraceReader::File file(fopencookie(&unread, "r", {.read = read_pieces}), std::fclose);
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
    // These hold after their chunk has gone.
    if (const auto* found = std::get_if<ServerFound>(&event)) take_servers(found->facts, metadata_);
    if (const auto* name = std::get_if<RelationName>(&event)) keep_name(*name);
    if (const auto* sleep = std::get_if<Sleep>(&event)) calls_.add(*sleep);
    encoder_.add(event);
    if (encoder_.full()) close_chunk(now_);
}

void History::keep_name(const RelationName& name) {
    names_.push_back(name);
    name_bytes_ += stored_size(name);
    for (; name_bytes_ > std::min(limits_.bytes / 8, mib / 2); names_.pop_front())
        name_bytes_ -= stored_size(names_.front());
}

void History::close_chunk(Micros end) {
    if (encoder_.empty()) return;
    std::string bytes = encoder_.finish();
    bytes.shrink_to_fit();
    chunks_.push_back({std::exchange(open_start_, end), end, std::make_shared<std::string>(std::move(bytes)),
                       std::exchange(open_preface_, {})});
    bytes_ += chunks_.back().size();
    for (Sleep& sleep : calls_.until(end)) {
        if (!encoder_.full()) encoder_.add(std::move(sleep));
    }
    if (encoder_.empty()) return;
    open_preface_ = encoder_.finish();
    open_preface_.shrink_to_fit();
}

// Leaves room for the chunk that is being filled, so that a snapshot can hold it too.
std::uint64_t History::resting_bytes() const {
    return limits_.bytes - std::min(limits_.bytes / 2, mib);
}

std::size_t History::excess_chunks(std::uint64_t most_bytes, Micros since) const {
    std::size_t excess = 0;
    for (std::uint64_t kept = bytes_ + frame_bytes_ + name_bytes_; excess + 1 < chunks_.size(); ++excess) {
        const Chunk& oldest = chunks_[excess];
        if (kept <= most_bytes && oldest.end > since) break;
        kept -= oldest.size();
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
        bytes_ -= chunks_.front().size();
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
    for (const RelationName& name : names_) {
        if (const auto server = metadata.servers.find(name.server); server != metadata.servers.end())
            server->second.relations[name.file] = name.relation;
    }
    std::string head = trace_header(metadata) + (chunks_.empty() ? "" : chunks_.front().preface);
    Snapshot snapshot{std::move(metadata), now_, {std::make_shared<std::string>(std::move(head))}};
    for (const Chunk& chunk : chunks_) snapshot.pieces.push_back(chunk.bytes);
    snapshot.pieces.push_back(std::make_shared<std::string>(trace_end()));
    return snapshot;
}

}  // namespace wbt::watch
