#include "userspace/relay/progress_relay.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>

#include "analysis/base/scanner.h"
#include "analysis/base/text.h"
#include "userspace/sys/clock.h"

namespace wbt {
namespace {

constexpr int poll_ms = 50;
constexpr std::size_t longest_line = 64 * kib;
constexpr std::size_t most_held_lines = 100'000;

// "-P", also in a cluster like "-nP1".
bool is_short_progress_option(std::string_view word) {
    if (!word.starts_with('-')) return false;
    return word.substr(std::min(word.find_first_not_of("nNSCrlvd", 1), word.size())).starts_with('P');
}

}  // namespace

bool prints_progress(const std::vector<std::string>& command) {
    bool pgbench = false;
    bool sysbench = false;
    for (const std::string& argument : command) {
        for (const std::string_view word : split(argument, ' ')) {
            if (pgbench && (is_short_progress_option(word) || word.starts_with("--progress"))) return true;
            if (sysbench && word.starts_with("--report") && contains(word, "interval")) return true;
            pgbench = pgbench || word.ends_with("pgbench");
            sysbench = sysbench || word.ends_with("sysbench");
        }
    }
    return false;
}

Result<std::unique_ptr<ProgressRelay>> ProgressRelay::open(Output output) {
    std::unique_ptr<ProgressRelay> relay(new ProgressRelay(std::move(output)));
    for (Pipe& pipe : relay->pipes_) {
        std::array<int, 2> ends{};
        if (pipe2(ends.data(), O_CLOEXEC) != 0)
            return fail_errno(errno, "cannot make a pipe for the command's output");
        pipe.read_end = UniqueFd(ends[0]);
        pipe.write_end = UniqueFd(ends[1]);
    }
    return relay;
}

void ProgressRelay::start(EventSink submit) {
    submit_ = std::move(submit);
    started_ = last_arrival_ = trace_now();

    reader_ = std::jthread([this](const std::stop_token& stop) {
        // stderr first: pgbench's summary, on stdout, follows its last progress line.
        std::array<pollfd, 2> watched{
            {{pipes_[1].read_end.get(), POLLIN, 0}, {pipes_[0].read_end.get(), POLLIN, 0}}};
        // A process that the command left behind can keep a pipe open, and keep writing.
        for (int last_reads = 64; last_reads > 0; last_reads -= stop.stop_requested() ? 1 : 0) {
            const bool stopping = stop.stop_requested();
            if (poll(watched.data(), watched.size(), stopping ? 0 : poll_ms) == 0 && stopping) break;
            for (pollfd& entry : watched) {
                const int stream = &entry == watched.data() ? STDERR_FILENO : STDOUT_FILENO;
                if (std::exchange(entry.revents, 0) != 0) read_from(stream);
            }
        }
    });
}

void ProgressRelay::read_from(int stream) {
    Pipe& pipe = pipes_.at(stream - 1);
    std::array<char, 16 * kib> buffer;
    const ssize_t size = TEMP_FAILURE_RETRY(read(pipe.read_end.get(), buffer.data(), buffer.size()));
    if (size <= 0) return;
    for (const char letter : std::string_view(buffer.data(), size)) {
        pipe.partial_line += letter;
        if (letter == '\n' || pipe.partial_line.size() >= longest_line)
            take_line(stream, std::exchange(pipe.partial_line, {}));
    }
}

void ProgressRelay::take_line(int stream, std::string text) {
    const Micros now = trace_now();
    const auto progress = parser_.parse(trim(text));
    std::optional<LoadSample> sample;
    if (progress && !progress->one_worker) {
        // The line comes as its interval ends, and the tool's own clock gives the length. Without an earlier
        // line, one with a date can only be measured against ours.
        Micros duration = progress->time - last_line_time_.value_or(0);
        if (duration <= 0) duration = progress->time;  // a second run in the same command
        if (duration <= 0 || duration > now - started_ + second)
            duration = std::max<Micros>((now - last_arrival_) / second, 1) * second;
        sample = progress->sample(now, duration);
        last_line_time_ = progress->time;
        last_arrival_ = now;
    }
    {
        const std::scoped_lock lock(mutex_);
        held_.push_back({stream, std::move(text), sample ? sample->line : ""});
        if (held_.size() > most_held_lines) held_.front().progress.clear();
        pass_on_plain_lines();
    }
    if (sample) submit_(*sample);
}

void ProgressRelay::pass_on_plain_lines() {
    for (; !held_.empty() && held_.front().progress.empty(); held_.pop_front())
        output_(held_.front().stream, held_.front().text);
}

void ProgressRelay::release(const LoadSample& sample, const std::function<std::string(int stream)>& blamed) {
    const std::scoped_lock lock(mutex_);
    const auto line = std::ranges::find(held_, sample.line, &Line::progress);
    if (line == held_.end()) return;
    line->text = blamed(line->stream) + "\n";
    // Earlier ones got no interval of their own.
    std::for_each(held_.begin(), line + 1, [](Line& each) { each.progress.clear(); });
    pass_on_plain_lines();
}

void ProgressRelay::stop() {
    reader_ = {};
}

void ProgressRelay::flush() {
    const std::scoped_lock lock(mutex_);
    for (const Line& line : std::exchange(held_, {})) output_(line.stream, line.text);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
        output_(stream, std::exchange(pipes_.at(stream - 1).partial_line, {}));
}

}  // namespace wbt
