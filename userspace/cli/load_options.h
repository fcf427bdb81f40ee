// The load driver's options as the command line spells them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "userspace/cli/command.h"
#include "userspace/load/options.h"

namespace wbt {

// Keeps the options as typed, so that they override the preset wherever that stands among them.
class LoadArguments {
  public:
    void declare(Command& command);

    Result<load::LoadOptions> resolve() const;

    // A note for each given option that the chosen pacing does not use.
    std::vector<std::string> unused(load::Pacing pacing) const;

    // Every option by its name without the dashes, with a value that the command line accepts.
    std::map<std::string, std::string> describe(load::LoadOptions options) const;

  private:
    std::string preset_ = "default";
    std::map<std::string, std::string> given_;
};

}  // namespace wbt
