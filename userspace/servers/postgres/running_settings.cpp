#include "userspace/servers/postgres/running_settings.h"

#include <fmt/core.h>

#include "analysis/base/text.h"

namespace wbt::postgres {
namespace {

// current_setting gives a value with its unit, as a file would. Other settings can hold secrets, so they
// do not leave the server.
constexpr std::string_view settings_query = R"(
    SELECT * FROM (
        SELECT name, current_setting(name), source, '', '' FROM pg_settings
        UNION ALL
        SELECT split_part(entry, '=', 1), substr(entry, strpos(entry, '=') + 1), 'login', rolname::text, datname::text
        FROM pg_db_role_setting s CROSS JOIN unnest(setconfig) entry
             LEFT JOIN pg_roles r ON r.oid = setrole LEFT JOIN pg_database d ON d.oid = setdatabase
    ) every (name) WHERE name = ANY (string_to_array('{}', ' ')) LIMIT 100000)";

}  // namespace

void LoginSettings::add(const std::string& user, const std::string& database, const std::string& name,
                        const std::string& value) {
    if (lists(writeback_settings, name)) by_login_[{user, database}][name] = value;
}

Settings LoginSettings::of(const std::string& user, const std::string& database) const {
    Settings settings;
    if (database.empty()) return settings;
    // The first to set a name wins, in the order of the server's GucSource. That order holds without
    // a user too, whose first two are then the last two.
    using Login = std::pair<std::string, std::string>;
    for (const Login& login : {Login{user, database}, Login{user, ""}, Login{"", database}, Login{}}) {
        if (const auto found = by_login_.find(login); found != by_login_.end())
            settings.insert(found->second.begin(), found->second.end());
    }
    return settings;
}

Result<LoginSettings> read_running_settings(Catalog& catalog, Server& server, const Psql::GiveUp& give_up) {
    WBT_TRY(rows, catalog.ask_anywhere(fmt::format(settings_query, writeback_settings), 5, give_up));
    LoginSettings logins;
    bool some_hidden = false;
    for (const auto& row : rows) {
        const std::string &name = row[0], &value = row[1], &source = row[2];
        if (source == "login") {
            logins.add(row[3], row[4], name, value);
        } else if (source == "default") {
            server.settings.erase(name);
        } else if (source != "configuration file" && source != "command line" && source != "override") {
            // Our own login's setting hides the server's, so the files' word stands.
            some_hidden = true;
        } else if (lists(writeback_settings, name)) {
            server.settings[name] = value;
        }
    }
    server.settings_known = server.settings_known || !some_hidden;
    return logins;
}

}  // namespace wbt::postgres
