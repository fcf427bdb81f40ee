// Follows a running server's log, for what it says about its storage.
#pragma once

#include "analysis/servers/profile.h"

namespace wbt {

class LogTail {
  public:
    // `pid` is for the notices, and may be 0.
    LogTail(std::string path, std::unique_ptr<NoticeReader> reader, std::uint32_t pid)
        : path_(std::move(path)), reader_(std::move(reader)), pid_(pid) {}

    // Reads what is new. False when the file cannot be read. It keeps no file open, and so no mount busy.
    bool read(const EventSink& sink);
    void finish(const EventSink& sink);

    void set_pid(std::uint32_t pid) { pid_ = pid; }

  private:
    NoticeReader::Sink to_events(const EventSink& sink) const;

    std::string path_;
    std::unique_ptr<NoticeReader> reader_;
    std::uint32_t pid_;
    ino_t inode_ = 0;
    off_t offset_ = 0;
    Micros changed_at_ = 0;  // on the wall clock
};

}  // namespace wbt
