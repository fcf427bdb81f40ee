#pragma once

#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

namespace wbt {

using Json = nlohmann::ordered_json;

// Every JSON document of ours starts with "schema": this number.
constexpr int json_schema = 1;

// Figures have four decimals unless they need more.
inline double rounded(double value, double steps = 1e4) {
    return std::round(value * steps) / steps;
}

template <class T>
Json or_null(const std::optional<T>& value) {
    return value ? Json(*value) : Json(nullptr);
}

inline Json or_null(const std::string& text) {
    return text.empty() ? Json(nullptr) : Json(text);
}

template <class Item, class Convert>
Json list_of(const std::vector<Item>& items, Convert convert) {
    Json list = Json::array();
    for (const Item& item : items) list.push_back(convert(item));
    return list;
}

// ASCII only, so that no name can steer the terminal that shows the document.
inline std::string dump_json(const Json& document, int indent = 2) {
    return document.dump(indent, ' ', true, Json::error_handler_t::replace);
}

}  // namespace wbt
