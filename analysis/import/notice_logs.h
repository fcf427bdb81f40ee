#pragma once

#include "analysis/servers/profile.h"

namespace wbt {

// Takes the notices from one file, with every server's reader.
class NoticeLogs {
  public:
    NoticeLogs();

    // False when the line is from none of the servers.
    bool read(std::string_view line);
    void finish(const std::string& file, Logs& logs);

  private:
    struct Source {
        const Profile* profile = nullptr;
        std::unique_ptr<NoticeReader> reader;
        std::unique_ptr<NoticeReader> scout;  // only tells whose a line is, before it is known to be whole
        ServerLog log;
        std::string last_line;  // its start

        bool read(std::string_view line, std::string_view with_prefix);
    };

    bool read_whole(std::string_view line);

    std::vector<Source> sources_;
    std::string folded_;  // a line whose rest may follow
};

}  // namespace wbt
