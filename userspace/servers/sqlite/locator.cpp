// An SQLite database, by the journal beside it and by its header.
#include "userspace/servers/locator.h"

#include <fmt/core.h>

#include "analysis/base/scanner.h"
#include "analysis/base/text.h"

#include <fcntl.h>

namespace wbt::sqlite {

const Profile& profile();

namespace {

namespace fs = std::filesystem;

std::string_view place_of(std::string_view path) {
    return path.ends_with("-wal") || path.ends_with("-journal") ? path.substr(0, path.rfind('-')) : "";
}

std::optional<Located> at(const fs::path& place) {
    constexpr std::size_t page_size_at = 16, format_at = 18;
    const std::string header = read_start(UniqueFd(open(place.c_str(), O_PATH | O_CLOEXEC)), format_at + 1);
    if (header.size() <= format_at || !header.starts_with("SQLite format 3")) return std::nullopt;
    // It is big-endian, and 1 stands for 65,536.
    const unsigned page_size = (static_cast<unsigned char>(header[page_size_at]) << 8U) +
                               (header[page_size_at + 1] == 1 ? 65536 : 0);
    return Located{{.data_directory = place.string(),
                    .settings = {{"page_size", std::to_string(page_size)},
                                 {"journal_mode", header[format_at] == 2 ? "wal" : "rollback"}}}};
}

}  // namespace

const Locator& locator() {
    static const Locator sqlite{.profile = profile(), .place_of = place_of, .at = at};
    return sqlite;
}

}  // namespace wbt::sqlite
