// A RocksDB database, by its tables. It writes its options beside them.
#include "userspace/servers/locator.h"

#include <fmt/core.h>

#include "analysis/base/scanner.h"
#include "analysis/base/text.h"

namespace wbt::rocksdb {

const Profile& profile();

namespace {

namespace fs = std::filesystem;

constexpr std::string_view kept_options =
    "rocksdb_version info_log_level write_buffer_size max_write_buffer_number level0_slowdown_writes_trigger "
    "level0_stop_writes_trigger soft_pending_compaction_bytes_limit max_background_jobs bytes_per_sync "
    "strict_bytes_per_sync use_direct_io_for_flush_and_compaction";

std::string_view place_of(std::string_view path) {
    const std::size_t name = path.rfind('/');
    const bool is_table = path.ends_with(".sst") && name != std::string_view::npos &&
                          made_of(path.substr(name + 1, path.size() - name - sizeof ".sst"), "0123456789");
    return is_table ? path.substr(0, name) : "";
}

std::optional<Located> at(const fs::path& place) {
    fs::path newest;
    std::error_code error;
    for (fs::directory_iterator each(place, error), end; each != end; each.increment(error)) {
        const fs::path& path = each->path();
        if (path.filename().string().starts_with("OPTIONS-") && !path.has_extension() &&
            std::pair(path.native().size(), path) > std::pair(newest.native().size(), newest))
            newest = path;
    }
    Located found{{.data_directory = place.string()}};
    Settings& settings = found.server.settings;
    take_named(read_server_file(newest).value_or(""), kept_options, settings);
    const auto version = settings.extract("rocksdb_version"), level = settings.extract("info_log_level");
    if (!version) return std::nullopt;
    found.server.version = version.mapped();
    // A quieter log does not tell when a stall ends.
    if (level && lists("DEBUG_LEVEL INFO_LEVEL", level.mapped())) found.log = place / "LOG";
    return found;
}

}  // namespace

const Locator& locator() {
    static const Locator rocksdb{.profile = profile(), .place_of = place_of, .at = at};
    return rocksdb;
}

}  // namespace wbt::rocksdb
