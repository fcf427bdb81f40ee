// The JSON that Docker, journald and the cloud consoles put around a program's lines.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace wbt {

// Gives `sink` the lines inside, with the envelope's time in front where they need it. False for no envelope.
bool open_envelope(std::string_view line, const std::function<void(std::string_view)>& sink);

// Puts a JSON object that is spread over lines on one.
class JsonJoiner {
  public:
    // False when the line is not part of such an object.
    bool take(std::string_view line);
    std::optional<std::string> whole();

  private:
    std::string text_;
    int depth_ = 0;
};

}  // namespace wbt
