#include "userspace/servers/locator.h"

#include <fcntl.h>
#include <fmt/core.h>

#include "analysis/base/text.h"

namespace wbt {
namespace {

std::string plain_name(std::string_view name) {
    std::string plain = to_lower(name);
    std::ranges::replace(plain, '-', '_');
    return plain;
}

}  // namespace

void take_named(std::string_view lines, std::string_view names, Settings& settings) {
    const std::vector<std::string_view> wanted = split(names, ' ');
    for (std::string_view line : split(lines, '\n')) {
        line = trim(line.substr(0, line.find(" #")));
        if (line.starts_with("--")) line.remove_prefix(2);
        const std::size_t end = std::min(line.find_first_of("=: \t"), line.size());
        const auto name = std::ranges::find(wanted, plain_name(line.substr(0, end)), plain_name);
        if (name == wanted.end()) continue;
        std::string_view value = line.substr(std::min(line.find_first_not_of("=: \t", end), line.size()));
        if (value.size() >= 2 && (value[0] == '"' || value[0] == '\'') && value.back() == value[0])
            value = value.substr(1, value.size() - 2);
        settings[std::string(*name)] = std::string(value);
    }
}

std::string arguments_of(pid_t pid) {
    const std::string all = read_kernel_file(fmt::format("/proc/{}/cmdline", pid)).value_or("");
    std::string lines;
    bool lacks_value = false;
    for (const std::string_view word : split(all, '\0')) {
        lines.append(lacks_value && !word.starts_with('-') ? " " : "\n").append(word);
        lacks_value = word.starts_with('-') && word.find('=') == std::string_view::npos;
    }
    return lines;
}

std::string environment_of(pid_t pid) {
    std::string lines = read_kernel_file(fmt::format("/proc/{}/environ", pid)).value_or("");
    std::ranges::replace(lines, '\0', '\n');
    return lines;
}

std::optional<std::filesystem::path> open_file_of(pid_t pid, const ServerRoot& root,
                                                  std::string_view ending) {
    namespace fs = std::filesystem;
    std::error_code error, gone;
    for (fs::directory_iterator at(fmt::format("/proc/{}/fd", pid), error), end; at != end;
         at.increment(error)) {
        if (fs::read_symlink(*at, gone).string().ends_with(ending))
            return root.our_path(UniqueFd(open(at->path().c_str(), O_PATH | O_CLOEXEC)));
    }
    return std::nullopt;
}

std::string directory_of(const ServerRoot& root) {
    return root.our_path(root.find(".")).value_or("");
}

}  // namespace wbt
