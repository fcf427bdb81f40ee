#pragma once

#include <fmt/core.h>

#include "analysis/base/text.h"
#include "analysis/trace/metadata.h"

namespace wbt {

// One of a server's settings. The trace holds only those that are set.
class Setting {
  public:
    Setting(const Server& server, std::string name, std::string_view standard)
        : name_(std::move(name)),
          given_(server.settings.contains(name_)),
          known_(given_ || server.settings_known),
          text_(given_ ? std::string_view(server.settings.at(name_)) : standard) {}

    // Where it is not, the default stands in.
    bool is_known() const { return known_; }
    const std::string& name() const { return name_; }
    const std::string& text() const { return text_; }
    std::optional<double> number() const { return number_in<double>(text_); }

    // `unit` is what a bare number counts.
    std::optional<double> bytes(std::uint64_t unit = 1) const {
        if (const auto count = number()) return *count * static_cast<double>(unit);
        const auto size = parse_size(text_);
        return size ? std::optional(static_cast<double>(*size)) : std::nullopt;
    }

    bool is_off() const { return lists("off false no", to_lower(text_)) || bytes() == 0.0; }

    std::string cited() const {
        return known_ ? fmt::format("{} is {}{}", name_, text_, given_ ? "" : ", the default")
                      : fmt::format("the server's own {} was not read", name_);
    }

  private:
    std::string name_;
    bool given_, known_;
    std::string text_;
};

}  // namespace wbt
