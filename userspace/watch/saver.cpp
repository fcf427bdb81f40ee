#include "userspace/watch/saver.h"

namespace wbt::watch {

Saver::Saver(Archive archive, std::uint64_t queue_bytes, Listener listener)
    : archive_(std::move(archive)),
      listener_(std::move(listener)),
      worker_(queue_bytes, [this](const Capture& capture) { save(capture); }) {}

void Saver::submit(Capture capture) {
    if (!worker_.offer(std::move(capture))) ++dropped_;
}

void Saver::save(const Capture& capture) {
    const Caption caption = caption_of(capture);
    Result<std::string> path = archive_.save(capture.snapshot, capture.unix_time, caption.routine);
    listener_({capture.trigger, capture.unix_time, caption.line, std::move(path), dropped_.exchange(0)});
}

}  // namespace wbt::watch
