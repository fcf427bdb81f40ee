// Gives each private name a pseudonym, and lets through only names that every such system has.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace wbt {

// Whether the functions in its stacks are everybody's, unlike those of a script or a private program.
bool has_public_code(std::string_view comm);

class Pseudonyms {
  public:
    // "table1" for the first name of the kind "table". An empty name stays empty.
    std::string name(std::string_view kind, std::string_view name);

    // "/srv/acme/pg_wal/000000010000000A00000031" becomes "/srv/name1/pg_wal/000000010000000A00000031".
    std::string path(std::string_view path);

    std::string program(std::string_view comm);
    std::string host(std::string_view hostname);
    std::string layer(std::string_view layer);
    std::string mount_options(std::string_view options);
    std::string value(std::string_view value);

    // Replaces the names that were given so far, whatever else looks like an absolute path, and what
    // another program said, which follows its name and a colon.
    std::string text(std::string_view text);

  private:
    std::string component(std::string_view word, bool in_database);
    void remember(std::string_view name, const std::string& pseudonym);

    std::map<std::string, std::map<std::string, std::string, std::less<>>, std::less<>> by_kind_;
    std::map<std::string, std::string, std::less<>> replacements_;
};

}  // namespace wbt
