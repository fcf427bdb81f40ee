#include "userspace/cli/command.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <deque>

#include "analysis/base/text.h"
#include "userspace/cli/console.h"

namespace wbt {
namespace {

template <class T>
Result<T> parse_number(std::string_view word, T least, T most, std::string_view kind) {
    if (const auto value = number_in<T>(word); value >= least && value <= most) return *value;
    return fail_usage(fmt::format("'{}' is not a {} from {} to {}", word, kind, least, most));
}

CLI::Option* add_parsed(CLI::App& app, const std::string& name, Command::Parser parser,
                        const std::string& help) {
    const auto store = [name, parser = std::move(parser)](const CLI::results_t& words) {
        for (const std::string& word : words) {
            const Result<void> stored = parser(word);
            if (stored) continue;
            const Error& error = stored.error();
            throw CLI::ValidationError(name,
                                       error.message + (error.remedy.empty() ? "" : "; " + error.remedy));
        }
        return true;
    };
    return app.add_option(name, store, help);
}

}  // namespace

void Command::warn_of_bare_seconds(const std::string& name, const std::string& word) {
    if (number_in<double>(trim(word)) > 0) {
        print_note(fmt::format("warning: {0} {1} means {1} seconds; for milliseconds, write {1}ms", name,
                               trim(word)));
    }
}

Result<std::int64_t> Command::parse_integer(const std::string& word, std::int64_t least, std::int64_t most) {
    return parse_number(word, least, most, "whole number");
}

Result<double> Command::parse_real(const std::string& word, double least, double most) {
    return parse_number(word, least, most, "number");
}

void Command::flag(const std::string& name, bool& target, const std::string& help) {
    app_->add_flag(name, target, help);
}

void Command::flag(const std::string& name, std::function<void()> act, const std::string& help) {
    app_->add_flag_callback(name, std::move(act), help)->trigger_on_parse();
}

void Command::text(const std::string& name, const std::string& value_name, std::string& target,
                   const std::string& help) {
    const auto store = [&target](const std::string& word) -> Result<void> {
        target = word;
        return {};
    };
    custom(name, value_name, store, help);
}

void Command::choice(const std::string& name, const std::vector<std::string>& choices, std::string& target,
                     const std::string& help) {
    const auto store = [&target, choices](const std::string& word) -> Result<void> {
        if (std::ranges::find(choices, to_lower(word)) == choices.end()) {
            return fail_usage(fmt::format("'{}' is not one of {}", word, fmt::join(choices, ", ")));
        }
        target = to_lower(word);
        return {};
    };
    custom(name, fmt::format("{}", fmt::join(choices, "|")), store, help);
}

void Command::repeated(const std::string& name, const std::string& value_name,
                       std::vector<std::string>& target, const std::string& help) {
    const auto store = [&target](const CLI::results_t& words) {
        target = words;
        return true;
    };
    app_->add_option(name, store, help)->type_name(value_name)->take_all();
}

void Command::list(const std::string& name, const std::string& value_name, std::vector<std::string>& target,
                   const std::string& help) {
    app_->add_option(name, target, help)->type_name(value_name);
}

void Command::custom(const std::string& name, const std::string& value_name, Parser parser,
                     const std::string& help) {
    add_parsed(*app_, name, std::move(parser), help)->type_name(value_name)->take_last();
}

void Command::each(const std::string& name, const std::string& value_name, Parser parser,
                   const std::string& help) {
    add_parsed(*app_, name, std::move(parser), help)->type_name(value_name)->take_all();
}

void Command::footer(const std::string& text) {
    app_->footer(text);
}

void Command::hide() {
    app_->group("");
}

bool Command::chosen() const {
    return app_->parsed();
}

int run_command_line(const std::vector<Subcommand>& subcommands, int argc, char** argv) {
    CLI::App app("Says who caused a stall: the kernel's writeback, a flush, the journal or the disk.",
                 "wbtrace");
    app.set_version_flag("--version", "wbtrace " WBTRACE_VERSION);
    app.require_subcommand(0, 1);
    std::deque<Command> commands;
    for (const Subcommand& subcommand : subcommands) {
        subcommand.declare(commands.emplace_back(*app.add_subcommand(subcommand.name, subcommand.summary)));
    }

    // CLI11 would hand what follows "--" to the parent, and split words that look like "[a,b]".
    char** const end = argv + argc;
    char** const dashes = std::find(argv, end, std::string_view("--"));
    const std::vector<std::string> trailing(dashes == end ? end : dashes + 1, end);
    const auto chosen = [&] { return std::ranges::find_if(commands, &Command::chosen); };
    try {
        app.parse(static_cast<int>(dashes - argv), argv);
    } catch (const CLI::Success& request) {
        return app.exit(request);
    } catch (const CLI::ParseError& error) {
        const std::string name = chosen() == commands.end() ? "" : app.get_subcommands()[0]->get_name() + " ";
        print_error({error.what(), fmt::format("wbtrace {}--help", name)});
        return 2;
    }
    if (chosen() == commands.end()) {
        std::fputs(app.help().c_str(), stderr);
        return 2;
    }
    const Result<int> status = chosen()->run(trailing);
    if (status) return *status;
    print_error(status.error());
    return status.error().wrong_usage ? 2 : 1;
}

void Command::trailing(std::vector<std::string>& target) {
    trailing_ = &target;
}

Result<int> Command::run(const std::vector<std::string>& words) const {
    if (trailing_ != nullptr) {
        *trailing_ = words;
    } else if (!words.empty()) {
        return fail_usage(fmt::format("{} takes nothing after --", app_->get_name()));
    }
    return action_();
}

}  // namespace wbt
