#include "userspace/watch/archive.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "userspace/sys/files.h"

namespace wbt::watch {
namespace {

namespace fs = std::filesystem;

// The names sort by time. The pid keeps apart two watches that save the same stall.
std::string trace_name(Micros unix_time, bool routine) {
    return fmt::format("wbtrace-watch-{:%Y%m%dT%H%M%S}.{:03}Z-{}{}.wbt", fmt::gmtime(unix_time / second),
                       unix_time % second / millisecond, getpid(), routine ? "-own" : "");
}

// A copy or a renamed trace is the user's, and so is whatever only has such a name.
bool is_saved_trace(const fs::directory_entry& entry) {
    constexpr const char* pattern = "wbtrace-watch-+([0-9])T+([0-9]).+([0-9])Z-+([0-9])?(-own).wbt";
    std::error_code ignored;
    if (fnmatch(pattern, entry.path().filename().c_str(), FNM_EXTMATCH) != 0 ||
        !fs::is_regular_file(entry.symlink_status(ignored))) {
        return false;
    }
    const UniqueFd file(open(entry.path().c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    std::array<char, 16> first{};
    return read(file.get(), first.data(), first.size()) > 0 && looks_like_trace({first.data(), first.size()});
}

// What follows a long stall may be a watchdog's reset.
Result<void> write_durably(const Snapshot& snapshot, int fd, const std::string& path) {
    WBT_CHECK(snapshot.write_to(fd, path));
    if (fsync(fd) != 0) return fail_errno(errno, "cannot write " + path);
    return {};
}

}  // namespace

Result<Archive> Archive::open(const std::string& directory, ArchiveLimits limits) {
    std::error_code error;
    const std::string resolved = fs::canonical(fs::path(directory) / ".", error);
    if (error || faccessat(AT_FDCWD, resolved.c_str(), W_OK | X_OK, AT_EACCESS) != 0) {
        return fail_errno(error ? error.value() : errno, "cannot save traces in " + directory,
                          "give --save-dir a directory that exists and that you can write to");
    }
    return Archive(resolved, limits);
}

Result<std::string> Archive::save(const Snapshot& snapshot, Micros unix_time, bool routine) const {
    const std::string path = fs::path(directory_) / trace_name(unix_time, routine);
    WBT_TRY(file, create_output_file(path));
    if (const auto written = write_durably(snapshot, file.get(), path); !written) {
        unlink(path.c_str());
        return Failure(written.error());
    }
    prune(path);
    return path;
}

void Archive::prune(const std::string& newest) const {
    std::vector<fs::path> traces;
    std::error_code error;
    for (fs::directory_iterator entry(directory_, error); entry != fs::directory_iterator();
         entry.increment(error)) {
        if (entry->path() != newest && is_saved_trace(*entry)) traces.push_back(entry->path());
    }
    std::ranges::sort(traces, std::greater{}, [](const fs::path& trace) {
        return std::pair(!trace.native().ends_with("-own.wbt"), trace);
    });
    // First whatever its name, since the wall clock may have stepped back.
    traces.insert(traces.begin(), newest);

    std::uint64_t bytes = 0;
    for (std::size_t index = 0; index < traces.size(); ++index) {
        const std::uint64_t size = fs::file_size(traces[index], error);
        if (!error) bytes += size;
        if (index > 0 && (index >= limits_.traces || bytes > limits_.bytes)) unlink(traces[index].c_str());
    }
}

}  // namespace wbt::watch
