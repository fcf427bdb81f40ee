// Declares a subcommand and its options. It hides CLI11, which is slow to compile.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "analysis/base/result.h"
#include "analysis/base/units.h"

namespace CLI {
class App;
}

namespace wbt {

// Targets must outlive the parse: keep them in a shared_ptr that the action holds. A name without
// dashes is a positional argument. State an option's default in its help.
class Command {
  public:
    // Returns the exit status.
    using Action = std::function<Result<int>()>;
    using Parser = std::function<Result<void>(const std::string&)>;

    explicit Command(CLI::App& app) : app_(&app) {}

    void flag(const std::string& name, bool& target, const std::string& help);
    void flag(const std::string& name, std::function<void()> act, const std::string& help);
    void text(const std::string& name, const std::string& value_name, std::string& target,
              const std::string& help);
    void choice(const std::string& name, const std::vector<std::string>& choices, std::string& target,
                const std::string& help);
    // One value each time the option is given.
    void repeated(const std::string& name, const std::string& value_name, std::vector<std::string>& target,
                  const std::string& help);
    // Any number of values after one mention, or the positional arguments.
    void list(const std::string& name, const std::string& value_name, std::vector<std::string>& target,
              const std::string& help);
    void custom(const std::string& name, const std::string& value_name, Parser parser,
                const std::string& help);

    // As `custom`, for an option that may be given again.
    void each(const std::string& name, const std::string& value_name, Parser parser, const std::string& help);

    // These take a plain or a std::optional target.
    template <class T>
    void duration(const std::string& name, T& target, const std::string& help) {
        parsed(name, "TIME", target, parse_duration, help);
    }
    // A time that people think of in milliseconds.
    template <class T>
    void latency(const std::string& name, T& target, const std::string& help) {
        const auto parse = [name](const std::string& word) {
            warn_of_bare_seconds(name, word);
            return parse_duration(word);
        };
        parsed(name, "TIME", target, parse, help);
    }
    template <class T>
    void size(const std::string& name, T& target, const std::string& help) {
        parsed(name, "SIZE", target, parse_size, help);
    }
    template <class T>
    void integer(const std::string& name, T& target, std::int64_t least, std::int64_t most,
                 const std::string& help) {
        parsed(
            name, "N", target, [=](const std::string& word) { return parse_integer(word, least, most); },
            help);
    }
    template <class T>
    void real(const std::string& name, T& target, double least, double most, const std::string& help) {
        parsed(
            name, "X", target, [=](const std::string& word) { return parse_real(word, least, most); }, help);
    }

    // The words after "--": a program to run and its arguments.
    void trailing(std::vector<std::string>& target);

    // Text under the options in --help: examples, mostly.
    void footer(const std::string& text);

    // Leaves it out of the list in --help, and so out of the promise to keep commands.
    void hide();

    void on_run(Action action) { action_ = std::move(action); }
    bool chosen() const;
    Result<int> run(const std::vector<std::string>& words) const;

    static void warn_of_bare_seconds(const std::string& name, const std::string& word);
    static Result<std::int64_t> parse_integer(const std::string& word, std::int64_t least, std::int64_t most);
    static Result<double> parse_real(const std::string& word, double least, double most);

  private:
    template <class T, class Parse>
    void parsed(const std::string& name, const std::string& value_name, T& target, Parse parse,
                const std::string& help) {
        const auto store = [&target, parse](const std::string& word) -> Result<void> {
            WBT_TRY(value, parse(word));
            target = value;
            return {};
        };
        custom(name, value_name, store, help);
    }

    CLI::App* app_;
    Action action_;
    std::vector<std::string>* trailing_ = nullptr;
};

struct Subcommand {
    const char* name;
    const char* summary;
    void (*declare)(Command&);
};

// Parses the arguments, runs the chosen subcommand, prints its error if any, and gives the exit status.
int run_command_line(const std::vector<Subcommand>& subcommands, int argc, char** argv);

}  // namespace wbt
