#include "userspace/record/trace_file.h"

namespace wbt {
namespace {

// With the recorder's own delay, a SIGKILL then loses under a second.
constexpr Micros chunk_span = 500 * millisecond;
constexpr std::size_t most_unwritten = 24 * mib;

}  // namespace

TraceFile::TraceFile(Creation file, std::string name, const Metadata& metadata)
    : file_(std::move(file)),
      name_(std::move(name)),
      chunk_start_(metadata.start),
      last_time_(metadata.start),
      stored_until_(metadata.start) {
    writer_.emplace(most_unwritten, [this](const std::string& bytes) { write(bytes); });
    std::ignore = writer_->offer(trace_header(metadata));
}

void TraceFile::add(const Event& event) {
    encoder_.add(event);
    ++events_in_chunk_;
    last_time_ = time_of(event);
    if (encoder_.full() || (std::holds_alternative<Tick>(event) && last_time_ - chunk_start_ >= chunk_span))
        end_chunk();
}

void TraceFile::end_chunk() {
    chunk_start_ = last_time_;
    if (writer_->offer(encoder_.finish())) {
        stored_until_ = last_time_;
        events_in_chunk_ = 0;
    } else {
        // The count stays, so that it covers this chunk too if the next is also refused.
        encoder_.add(Loss{last_time_, last_time_ - stored_until_, events_in_chunk_, "output_stalled"});
    }
}

void TraceFile::write(const std::string& bytes) {
    if (failed_) return;
    const Result<UniqueFd>& file = file_.get();
    outcome_ = file ? write_all(file->get(), bytes, name_) : Failure(file.error());
    failed_ = !outcome_;
}

Result<void> TraceFile::close() {
    writer_->lift_limit();
    if (!encoder_.empty()) end_chunk();
    std::ignore = writer_->offer(trace_end());
    writer_.reset();
    // Buffered writes hide a failing disk until now.
    if (outcome_ && fdatasync(file_.get()->get()) != 0)
        outcome_ = fail_errno(errno, "cannot write " + name_, "write it to another disk");
    return outcome_;
}

}  // namespace wbt
