#include "userspace/vm/host_tools.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "analysis/base/text.h"
#include "userspace/sys/child_process.h"
#include "userspace/sys/files.h"

namespace wbt::vm {
namespace {

Result<UniqueFd> memory_file(std::string_view content = {}) {
    UniqueFd file(memfd_create("wbtrace", MFD_CLOEXEC));
    if (!file) return fail_errno(errno, "cannot create a file in memory");
    WBT_CHECK(write_all(file.get(), content, "a file in memory"));
    lseek(file.get(), 0, SEEK_SET);
    return file;
}

std::string content_of(const UniqueFd& file) {
    std::string content;
    std::array<char, 64 * kib> block{};
    for (ssize_t got = 0;
         (got = pread(file.get(), block.data(), block.size(), static_cast<off_t>(content.size()))) > 0;) {
        content.append(block.data(), got);
    }
    return content;
}

}  // namespace

Result<std::string> find_program(const std::string& name, const std::string& package) {
    const char* path = std::getenv("PATH");
    const std::string directories = fmt::format("{}:/usr/sbin:/sbin", path == nullptr ? "/usr/bin" : path);
    for (const std::string_view directory : split(directories, ':')) {
        const std::string program = fmt::format("{}/{}", directory, name);
        if (directory.starts_with('/') && access(program.c_str(), X_OK) == 0) return program;
    }
    return fail(name + " is not installed", "apt-get install " + package);
}

Result<std::string> output_of(const std::vector<std::string>& argv, std::string_view input,
                              const std::string& directory) {
    WBT_TRY(in, memory_file(input));
    WBT_TRY(out, memory_file());
    WBT_TRY(errors, memory_file());
    WBT_TRY(child, ChildProcess::start({.argv = argv,
                                        .stdin_fd = in.get(),
                                        .stdout_fd = out.get(),
                                        .stderr_fd = errors.get(),
                                        .directory = directory,
                                        .dies_with_us = true}));
    std::optional<int> status;
    while (!status) status = child.wait_for(second);
    if (*status != 0) return fail(fmt::format("{} failed: {}", argv[0], trim(content_of(errors))));
    return content_of(out);
}

std::string shell_quoted(std::string_view word) {
    const auto plain = [](unsigned char c) {
        return std::isalnum(c) != 0 || std::string_view("-_./:,+%@").find(c) != std::string_view::npos;
    };
    if (!word.empty() && std::ranges::all_of(word, plain)) return std::string(word);
    std::string quoted = "'";
    for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
    return quoted + "'";
}

std::string shell_line(const std::vector<std::string>& words) {
    std::string line;
    for (const std::string& word : words) line += (line.empty() ? "" : " ") + shell_quoted(word);
    return line;
}

Result<ScratchDirectory> ScratchDirectory::create(const std::filesystem::path& parent) {
    std::error_code error;
    const auto where = parent.empty() ? std::filesystem::temp_directory_path(error) : parent;
    std::string name = std::filesystem::absolute(where / "wbtrace-XXXXXX", error);
    if (where.empty()) return fail("TMPDIR is not a directory");
    if (mkdtemp(name.data()) == nullptr) {
        return fail_errno(errno, "cannot create a directory in " + where.string());
    }
    return ScratchDirectory(name);
}

ScratchDirectory::~ScratchDirectory() {
    std::error_code ignored;
    if (!path_.empty()) std::filesystem::remove_all(path_, ignored);
}

Result<void> make_directories(const std::filesystem::path& path) {
    std::error_code error;
    std::filesystem::create_directories(path, error);
    if (error) return fail_errno(error.value(), "cannot create " + path.string());
    return {};
}

}  // namespace wbt::vm
