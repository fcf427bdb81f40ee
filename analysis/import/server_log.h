// PostgreSQL's checkpoint and restartpoint messages.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/base/dates.h"
#include "analysis/import/import.h"
#include "analysis/import/server_record.h"

namespace wbt {

class ServerLogReader {
  public:
    explicit ServerLogReader(const ImportOptions& options) : zone_is_given_(!options.log_timezone.empty()) {}

    // False when the line is not from a server's log.
    bool read(std::string_view line, bool indented, const std::string& file);
    void end_file(const std::string& file, Logs& logs);
    Result<void> finish(Logs& logs);

  private:
    struct Completion {
        Micros write = 0, sync = 0, total = 0;
        std::optional<std::uint64_t> bytes;
    };
    struct Message {
        LogStamp stamp;
        Micros time = 0;  // on Logs::phase_clock
        std::string reason;
        std::optional<Completion> completion;
    };

    static std::optional<Completion> parse_completion(std::string_view text);
    void settle_times(Logs& logs);
    static void add_checkpoint(const Message* start, const Message& end, Logs& logs);

    bool zone_is_given_;
    ServerRecordParser parser_;
    std::vector<Message> messages_;
    std::string file_;
    std::size_t undated_ = 0;
    std::size_t cut_ = 0;
};

// Whether the line is a checkpoint message that lacks its end, as when a mail program folded it.
bool is_cut_checkpoint_line(std::string_view line);

}  // namespace wbt
