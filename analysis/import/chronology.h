#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/base/units.h"

namespace wbt {

// Passes a file's lines on oldest first. journalctl -r and the cloud consoles list the newest first, which
// the first dates show; only such a file is kept in memory.
class Chronology {
  public:
    using Sink = std::function<void(std::string_view line, std::size_t number)>;

    void add(std::string_view line, std::size_t number, const Sink& sink);
    void finish(const Sink& sink);

  private:
    struct Line {
        std::string text;
        std::size_t number = 0;
        bool is_dated = false;  // the lines without a date belong to the one before them
    };

    std::vector<Line> held_;
    std::optional<Micros> last_;
    std::size_t steps_forward_ = 0, steps_back_ = 0;
    bool is_oldest_first_ = false;
};

}  // namespace wbt
