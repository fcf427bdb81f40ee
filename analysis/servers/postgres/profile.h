#pragma once

#include "analysis/servers/profile.h"

namespace wbt::postgres {

class Postgres : public Profile {
  public:
    Postgres();

    Role role_of(const Server& server, const Doer& doer) const override;
    CheckpointHabits checkpoint_habits(const Server& server) const override;
    bool is_spare_log(std::string_view path) const override;
    bool holds_log_lock(const Server& server, const Site& site) const override;
    bool is_log(const Server& server, std::string_view path) const override;
    std::optional<ServerFile> file_at(const Server& server, std::string_view path) const override;
    bool is_numbered_file(std::string_view word) const override;
    std::vector<Advice> advise(const Server& server, const Report& report,
                               const Suspect& suspect) const override;
    std::vector<Advice> advise_without_trace(const Report& report) const override;
    std::unique_ptr<LogReader> log_reader(const ImportOptions& options) const override;
};

const Profile& profile();

// From a title like "postgres: 15/main: checkpointer". Empty when it is not such a title.
std::string role_in_title(std::string_view title);

std::string alter_system(std::string_view name, std::string_view value);

}  // namespace wbt::postgres
