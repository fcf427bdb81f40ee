// Results go to stdout and all else to stderr.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "analysis/base/result.h"

namespace wbt {

// To stdout, as it is. Fails when the pipe is closed or the disk is full.
Result<void> print_result(std::string_view text);

// One line to stderr, made printable.
void print_note(std::string_view line);

// One line to stderr as it is: for a renderer's output, which is printable already and may have colour.
void print_styled(std::string_view line);

void print_error(const Error& error);

// The terminal's width, or COLUMNS, or 100.
std::size_t terminal_width(int fd);

// Whether `fd` is a terminal and NO_COLOR is not set.
bool wants_colour(int fd);

// Redraws one line of stderr on a terminal. Elsewhere it prints a line whenever the label changes.
class ProgressBar {
  public:
    ~ProgressBar() { clear(); }
    void show(double fraction, const std::string& label);
    void clear();

  private:
    std::string label_;
    bool drawn_ = false;
};

}  // namespace wbt
