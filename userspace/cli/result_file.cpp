#include "userspace/cli/result_file.h"

#include "userspace/cli/console.h"
#include "userspace/sys/signals.h"

namespace wbt {

void declare_result_file(Command& command, std::string& path) {
    command.text("-o,--output", "FILE", path,
                 "Write the result to this new file (default: -, standard output)");
}

Result<ResultFile> ResultFile::open(const std::string& path) {
    if (path.empty() || path == "-") return ResultFile("the result", UniqueFd());
    // A signal must not end us before the file is removed.
    catch_stop_signals();
    WBT_TRY(file, create_output_file(path));
    return ResultFile(path, std::move(file));
}

ResultFile::~ResultFile() {
    if (file_) unlink(path_.c_str());
}

Result<void> ResultFile::write(std::string_view bytes) {
    return write_all(descriptor(), bytes, path_);
}

Result<void> ResultFile::finish(std::string_view bytes, const std::string& format) {
    WBT_CHECK(write(bytes));
    for (const std::string promised : {"html", "json", "csv"}) {
        if (format == "text" && path_.ends_with("." + promised))
            print_note("warning: that file holds text; for " + promised + ", add --format " + promised);
    }
    file_ = UniqueFd();
    return {};
}

}  // namespace wbt
