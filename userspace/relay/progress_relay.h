// Reads the output of a pgbench or sysbench that `record` runs. Its progress lines become the trace's load,
// and its other lines are passed on, in their place among them.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "analysis/base/result.h"
#include "analysis/import/progress_line.h"
#include "userspace/sys/files.h"

namespace wbt {

// Whether the command line asks pgbench or sysbench for progress lines, also through sudo or a shell.
bool prints_progress(const std::vector<std::string>& command);

class ProgressRelay {
  public:
    // `stream` is STDOUT_FILENO or STDERR_FILENO.
    using Output = std::function<void(int stream, std::string_view text)>;

    static Result<std::unique_ptr<ProgressRelay>> open(Output output);

    // What the command is to have as that stream.
    int command_fd(int stream) const { return pipes_.at(stream - 1).write_end.get(); }

    // `submit` gets each progress line, on a thread of this object's.
    void start(EventSink submit);

    // Passes on `blamed(stream)` in place of the sample's line, then the lines that waited behind it.
    void release(const LoadSample& sample, const std::function<std::string(int stream)>& blamed);

    // Reads what the command has written so far, and stops.
    void stop();

    // Passes on all that is still held.
    void flush();

  private:
    struct Pipe {
        UniqueFd read_end, write_end;
        std::string partial_line;
    };
    struct Line {
        int stream;
        std::string text;
        std::string progress;  // the sample's line, for one that waits for its blame
    };

    explicit ProgressRelay(Output output) : output_(std::move(output)) {}

    void read_from(int stream);
    void take_line(int stream, std::string text);
    void pass_on_plain_lines();

    Output output_;
    EventSink submit_;
    std::array<Pipe, 2> pipes_;
    ProgressParser parser_;
    Micros started_ = 0, last_arrival_ = 0;
    std::optional<Micros> last_line_time_;
    std::mutex mutex_;
    std::deque<Line> held_;
    std::jthread reader_;  // last, so that it ends first
};

}  // namespace wbt
