// Finds the time and the message in a line of PostgreSQL's log: stderr with any prefix, syslog, csvlog or
// jsonlog.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace wbt::postgres {

struct ServerRecord {
    std::string prefix;      // holds the time, if anything does
    std::string message;     // empty unless the severity is LOG
    bool is_certain = true;  // else another program may have written it
};

// Logged SQL can imitate a line of the log, so this follows messages that span lines.
class ServerRecordParser {
  public:
    // `indented` says that a tab came before the line.
    std::optional<ServerRecord> parse(std::string_view line, bool indented);

    bool inside_quotes() const { return inside_quotes_; }

  private:
    bool inside_quotes_ = false;
    bool after_record_ = false;
};

}  // namespace wbt::postgres
