#include "userspace/cli/console.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "analysis/base/text.h"
#include "userspace/sys/files.h"

namespace wbt {
namespace {

// There is nowhere to report a failure of stderr.
void write_stderr(std::string_view text) {
    std::ignore = write_all(STDERR_FILENO, text, "stderr");
}

}  // namespace

Result<void> print_result(std::string_view text) {
    return write_all(STDOUT_FILENO, text, "the result");
}

void print_note(std::string_view line) {
    write_stderr(printable(line) + "\n");
}

void print_styled(std::string_view line) {
    write_stderr(std::string(line) + "\n");
}

void print_error(const Error& error) {
    print_note("wbtrace: " + error.message);
    if (!error.remedy.empty()) print_note("  try: " + error.remedy);
}

std::size_t terminal_width(int fd) {
    winsize size{};
    long columns = ioctl(fd, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
    const char* stated = std::getenv("COLUMNS");
    if (columns == 0 && stated != nullptr) columns = std::strtol(stated, nullptr, 10);
    return columns > 0 ? std::clamp<std::size_t>(columns, 40, 1000) : 100;
}

bool wants_colour(int fd) {
    const char* refusal = std::getenv("NO_COLOR");
    const char* terminal = std::getenv("TERM");
    return isatty(fd) != 0 && (refusal == nullptr || *refusal == '\0') &&
           (terminal == nullptr || std::string_view(terminal) != "dumb");
}

void ProgressBar::show(double fraction, const std::string& label) {
    constexpr std::size_t cells = 20;
    fraction = std::clamp(fraction, 0.0, 1.0);
    const std::string filled(static_cast<std::size_t>(fraction * cells), '#');
    const std::string line =
        fmt::format("[{:.<{}}] {:3.0f}% {}", filled, cells, fraction * 100, printable(label));
    if (isatty(STDERR_FILENO) != 0) {
        write_stderr(fmt::format("\r{:.{}}\x1b[K", line, terminal_width(STDERR_FILENO) - 1));
        drawn_ = true;
    } else if (label != label_) {
        write_stderr(line + "\n");
    }
    label_ = label;
}

void ProgressBar::clear() {
    if (std::exchange(drawn_, false)) write_stderr("\r\x1b[K");
}

}  // namespace wbt
