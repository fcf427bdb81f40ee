// A setting that was read from a file may have been changed since, and the trace can show that.
#pragma once

#include "analysis/servers/profile.h"

namespace wbt {

class StaleSettings {
  public:
    // Takes each call. True once it has put in doubt the setting on which the call's role rests.
    bool refute(const Role& role, Micros time, Metadata& metadata) {
        constexpr std::size_t most_in_a_second = 20;
        if (role.rare_under.empty()) return false;
        auto& [since, calls] = seen_[{role.server, role.rare_under}];
        if (time - since > second) since = time, calls = 0;
        if (++calls <= most_in_a_second) return false;
        for (auto& [name, server] : metadata.servers) {
            if (&server == role.server) server.doubted.emplace_back(std::string(role.rare_under));
        }
        return true;
    }

  private:
    std::map<std::pair<const Server*, std::string_view>, std::pair<Micros, std::size_t>> seen_;
};

}  // namespace wbt
