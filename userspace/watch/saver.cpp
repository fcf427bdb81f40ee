#include "userspace/watch/saver.h"

#include <malloc.h>

#include "userspace/watch/logbook.h"

namespace wbt::watch {

Saver::Saver(Archive archive, std::uint64_t queue_bytes, Listener listener)
    : archive_(std::move(archive)),
      listener_(std::move(listener)),
      worker_(queue_bytes, [this](const Capture& capture) { save(capture); }) {}

void Saver::submit(Capture capture) {
    if (!worker_.offer(std::move(capture))) ++dropped_;
}

void Saver::save(const Capture& capture) {
    Caption caption = caption_of(capture);
    Saved saved{capture.trigger, capture.unix_time, caption.line,
                archive_.save(capture.snapshot, capture.unix_time, caption.routine), dropped_.exchange(0)};
    const std::optional<Span> before = told_;
    for (const Entry& entry : caption.entries) {
        if (!told_ || entry.span.to > told_->to) told_ = entry.span;
    }
    for (Entry& entry : each_once(std::move(caption.entries))) {
        if (before && (entry.span.to <= before->to || is_same_incident(entry.span, *before))) continue;
        entry.trace = saved.path.value_or("");
        saved.incidents.push_back(std::move(entry));
    }
    listener_(saved);
    // The analysis of a trace leaves megabytes in this thread's arena.
    malloc_trim(0);
}

}  // namespace wbt::watch
