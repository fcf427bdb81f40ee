// Enumerations whose names are what traces, JSON and people see.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The enumerator `none` has the empty name, "_dot_" stands for a dot, and a last "_" escapes a keyword.
#define WBT_NAMED_ENUM(Type, ...)                                                  \
    enum class Type : std::uint8_t { __VA_ARGS__ };                                \
    inline const std::vector<std::string>& names_of(Type) {                        \
        static const auto names = ::wbt::enumerator_names(WBT_QUOTE(__VA_ARGS__)); \
        return names;                                                              \
    }
#define WBT_QUOTE(...) #__VA_ARGS__

namespace wbt {

std::vector<std::string> enumerator_names(std::string_view list);

template <class T>
concept NamedEnum = requires(T value) {
    names_of(value);
};

const std::string& name_of(NamedEnum auto value) {
    return names_of(value).at(static_cast<std::size_t>(value));
}

template <NamedEnum T>
std::optional<T> enum_named(std::string_view name) {
    const std::vector<std::string>& names = names_of(T{});
    const auto found = std::ranges::find(names, name);
    return found == names.end() ? std::nullopt : std::optional(static_cast<T>(found - names.begin()));
}

}  // namespace wbt
