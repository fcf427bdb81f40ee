#include "analysis/import/chronology.h"

#include <span>
#include <utility>

#include "analysis/base/log_line.h"

namespace wbt {
namespace {

constexpr std::size_t enough_steps = 64, most_undecided_lines = 4096, dated_part = 128;

}  // namespace

void Chronology::add(std::string_view line, std::size_t number, const Sink& sink) {
    if (is_oldest_first_) return sink(line, number);
    const auto stamp = line.starts_with('\t') ? std::nullopt : stamp_of_line(line.substr(0, dated_part));
    held_.push_back({std::string(line), number, stamp.has_value()});
    if (stamp) {
        const Micros before = std::exchange(last_, stamp->local).value_or(stamp->local);
        steps_forward_ += stamp->local > before;
        steps_back_ += stamp->local < before;
    }
    if (steps_back_ > steps_forward_ ||
        (steps_forward_ < enough_steps && held_.size() < most_undecided_lines))
        return;
    finish(sink);
    is_oldest_first_ = true;
}

void Chronology::finish(const Sink& sink) {
    const std::vector<Line> lines = std::exchange(held_, {});
    std::size_t end = lines.size();
    for (std::size_t at = end; at-- > 0;) {
        if (at > 0 && !(steps_back_ > steps_forward_ && lines[at].is_dated)) continue;
        for (const Line& line : std::span(lines).subspan(at, end - at)) sink(line.text, line.number);
        end = at;
    }
}

}  // namespace wbt
