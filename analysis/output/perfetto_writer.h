// The part of Perfetto's TrackEvent format that the export uses.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace wbt {

class PerfettoWriter {
  public:
    using Track = std::uint64_t;
    using Notes = std::vector<std::pair<std::string, std::string>>;  // shown when a slice is selected

    Track track(std::string_view name);
    Track counter_track(Track parent, std::string_view name, std::string_view unit);
    Track process_track(std::uint32_t pid, std::string_view name);
    Track thread_track(std::uint32_t pid, std::uint32_t tid, std::string_view name);

    // Slices on one track must nest. A time before 0 is written as 0.
    void begin(Track track, double time_s, std::string_view name, const Notes& notes = {});
    void end(Track track, double time_s);
    void instant(Track track, double time_s, std::string_view name, const Notes& notes = {});
    void count(Track track, double time_s, double value);

    std::string finish() && { return std::move(bytes_); }

  private:
    template <class Fill>
    Track describe(const Fill& fill);

    std::string bytes_;
    Track last_track_ = 0;
};

}  // namespace wbt
