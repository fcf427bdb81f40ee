// The load driver's options as the command line spells them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "userspace/cli/command.h"
#include "userspace/load/options.h"

namespace wbt {

// By an option's name without the dashes, a value that the command line accepts.
using LoadWords = std::map<std::string, std::string>;

// Every option, in the order of --help.
std::vector<std::pair<std::string, std::string>> words_of(load::LoadOptions options);
// Those that differ from the defaults.
std::vector<std::pair<std::string, std::string>> unusual_words_of(const load::LoadOptions& options);

bool is_load_option(const std::string& name);
// An option whose value is a list keeps its earlier entries.
void add_word(LoadWords& words, const std::string& name, const std::string& value);
Result<load::LoadOptions> with_words(load::LoadOptions options, const LoadWords& words);

// Keeps the options as typed, so that they override the preset or the fit wherever that stands among them.
class LoadArguments {
  public:
    void declare(Command& command);

    // Without a fit, from the preset.
    Result<load::LoadOptions> resolve(const load::LoadOptions* fit) const;

    // A note for each given option that the chosen pacing does not use.
    std::vector<std::string> unused(const load::LoadOptions& options) const;

    // "--pacing postgres" for each option that makes `options` another load than `fit`.
    std::vector<std::string> changes(const load::LoadOptions& fit, const load::LoadOptions& options) const;

    // Every option, and the preset.
    LoadWords describe(const load::LoadOptions& options) const;

  private:
    std::string preset_ = "default";
    LoadWords given_;
};

}  // namespace wbt
