#include "userspace/servers/postgres/cluster.h"

#include <algorithm>
#include <iomanip>
#include <set>
#include <sstream>

#include "analysis/base/text.h"

namespace wbt::postgres {
namespace {

namespace fs = std::filesystem;

// The server's own limit. With it, a count of files ends includes that multiply.
constexpr int deepest_include = 10;
constexpr int most_files = 1000;

std::string parse_value(std::string_view text) {
    if (!text.starts_with('\'')) return std::string(text.substr(0, text.find_first_of(" \t#")));
    std::string value;
    for (std::size_t at = 1; at < text.size(); ++at) {
        const bool escapes = text[at] == '\\' || text.substr(at).starts_with("''");
        if (escapes && at + 1 < text.size()) {
            ++at;
        } else if (text[at] == '\'') {
            break;
        }
        value += text[at];
    }
    return value;
}

class ConfigurationReader {
  public:
    explicit ConfigurationReader(const ServerRoot& root) : root_(root) {}

    bool read(const fs::path& file, int depth = 0) {
        if (depth > deepest_include || ++files_ > most_files) return false;
        const auto content = root_.read(file);
        if (!content) return false;
        for (std::string_view line : split(*content, '\n')) {
            line = trim(line);
            const std::string name = to_lower(line.substr(0, line.find_first_of(" \t=")));
            line = trim(line.substr(name.size()));
            const std::string value = parse_value(trim(line.substr(line.starts_with('=') ? 1 : 0)));
            if (name == "include" || name == "include_if_exists") {
                read(file.parent_path() / value, depth + 1);
            } else if (name == "include_dir") {
                read_directory(file.parent_path() / value, depth + 1);
            } else {
                settings[name] = value;
            }
        }
        return true;
    }

    Settings settings;

  private:
    void read_directory(const fs::path& directory, int depth) {
        std::set<fs::path> files;
        std::error_code error;
        const UniqueFd found = root_.find(directory);
        for (fs::directory_iterator at(path_to(found), error), end; at != end; at.increment(error)) {
            const fs::path path = directory / at->path().filename();
            if (path.extension() == ".conf" && !path.filename().string().starts_with('.')) files.insert(path);
        }
        for (const fs::path& file : files) read(file, depth);
    }

    const ServerRoot& root_;
    int files_ = 0;
};

// postmaster.opts holds the program, then each argument in double quotes. -D comes back as "-D".
Settings read_command_line(const ServerRoot& root) {
    std::istringstream stream(root.read("postmaster.opts").value_or(""));
    Settings settings;
    for (std::string word; stream >> std::quoted(word);) {
        if (word == "-F") settings["fsync"] = "off";
        const std::string option = word.substr(0, 2);
        if (option != "-c" && option != "--" && option != "-D" && option != "-B") continue;
        std::string value = word.substr(2);
        if (value.empty()) stream >> std::quoted(value);
        if (option == "-D" || option == "-B") {
            settings[option == "-B" ? "shared_buffers" : option] = value;
        } else if (const std::size_t equals = value.find('='); equals != std::string::npos) {
            std::string name = to_lower(value.substr(0, equals));
            std::ranges::replace(name, '-', '_');
            settings[name] = value.substr(equals + 1);
        }
    }
    return settings;
}

}  // namespace

std::optional<Settings> read_configuration(const ServerRoot& root) {
    Settings settings = read_command_line(root);
    ConfigurationReader files(root);
    // -D can name a directory that holds only the configuration.
    const bool found = settings.contains("config_file")
                           ? files.read(settings["config_file"].c_str())
                           : files.read("postgresql.conf") ||
                                 files.read(fs::path(settings["-D"].c_str()) / "postgresql.conf");
    if (!found) return std::nullopt;
    files.read("postgresql.auto.conf");
    settings.merge(files.settings);
    std::erase_if(settings, [](const auto& entry) { return !lists(writeback_settings, entry.first); });
    return settings;
}

}  // namespace wbt::postgres
