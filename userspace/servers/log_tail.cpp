#include "userspace/servers/log_tail.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <ctime>

#include "analysis/base/text.h"
#include "userspace/servers/server_root.h"
#include "userspace/sys/clock.h"

namespace wbt {
namespace {

// Of a log's past, and of a flood, only the end is read. That is likely to be in memory.
constexpr off_t most_bytes = 256 * kib;
constexpr Micros oldest_notice = 600 * second;

Micros unix_time_of(const LogStamp& stamp) {
    const std::time_t now = std::time(nullptr);
    std::tm here{};
    localtime_r(&now, &here);
    return stamp.local - stamp.offset.value_or(here.tm_gmtoff * second);
}

}  // namespace

NoticeReader::Sink LogTail::to_events(const EventSink& sink) const {
    return [this, &sink](const LogStamp& end, Notice notice) {
        notice.time = trace_now();
        notice.age = std::max<Micros>(unix_now() - unix_time_of(end), 0);
        notice.duration = std::min(notice.duration, oldest_notice);
        notice.pid = pid_;
        if (notice.age < oldest_notice) sink(Boxed(std::move(notice)));
    };
}

bool LogTail::read(const EventSink& sink) {
    // The server's owner chooses what is there, and could put a pipe or a device in its place.
    const UniqueFd located(open(path_.c_str(), O_PATH | O_CLOEXEC));
    struct stat status {};
    if (fstat(located.get(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
    if (std::exchange(inode_, status.st_ino) != status.st_ino || status.st_size < offset_) offset_ = 0;
    if (status.st_size == offset_) return true;
    changed_at_ = status.st_mtim.tv_sec * second + status.st_mtim.tv_nsec / 1000;
    offset_ = std::max(offset_, status.st_size - most_bytes);
    const UniqueFd file = open_to_read(located);
    std::string text(status.st_size - offset_, '\0');
    const ssize_t got = pread(file.get(), text.data(), text.size(), offset_);
    if (got < 0) return false;
    text.resize(std::string_view(text).substr(0, got).rfind('\n') + 1);
    offset_ += static_cast<off_t>(text.size());
    const NoticeReader::Sink pass_on = to_events(sink);
    for (const std::string_view line : split(text, '\n')) reader_->read(line, pass_on);
    return true;
}

void LogTail::finish(const EventSink& sink) {
    if (read(sink)) reader_->finish(std::max<Micros>(unix_now() - changed_at_, 0), to_events(sink));
}

}  // namespace wbt
