// Where a command's result goes: standard output, or the new file that -o names.
#pragma once

#include "userspace/cli/command.h"
#include "userspace/sys/files.h"

namespace wbt {

void declare_result_file(Command& command, std::string& path);

// A file that was not finished is removed.
class ResultFile {
  public:
    // An empty path and "-" are standard output. Open it before a long run, so that a bad path costs no time.
    static Result<ResultFile> open(const std::string& path);
    ResultFile(ResultFile&&) = default;
    ~ResultFile();

    int descriptor() const { return file_ ? file_.get() : STDOUT_FILENO; }
    Result<void> write(std::string_view bytes);
    // Writes the last of it. It warns where the file's name promises another `format`.
    Result<void> finish(std::string_view bytes, const std::string& format);

  private:
    ResultFile(std::string path, UniqueFd file) : path_(std::move(path)), file_(std::move(file)) {}

    std::string path_;
    UniqueFd file_;
};

}  // namespace wbt
