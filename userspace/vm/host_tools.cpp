#include "userspace/vm/host_tools.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "analysis/base/text.h"
#include "userspace/sys/child_process.h"
#include "userspace/sys/files.h"

namespace wbt::vm {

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
    WBT_TRY(ended, run_to_end({.argv = argv, .directory = directory, .dies_with_us = true}, input));
    if (ended.status != 0) return fail(fmt::format("{} failed: {}", argv[0], trim(ended.errors)));
    return std::move(ended.output);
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
