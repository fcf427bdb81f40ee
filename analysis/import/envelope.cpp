#include "analysis/import/envelope.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/base/log_line.h"
#include "analysis/base/scanner.h"
#include "analysis/base/text.h"

namespace wbt {
namespace {

using Envelope = nlohmann::json;

constexpr std::size_t largest_object = 64 * mib;
// Writing an object out again recurses.
constexpr int deepest_envelope = 256;

constexpr std::array content_keys{"log", "MESSAGE", "textPayload", "jsonPayload", "line"};
constexpr std::array time_keys{"time", "timestamp", "@timestamp", "__REALTIME_TIMESTAMP"};
// These hold more envelopes.
constexpr std::array bundle_keys{"events", "entries", "records", "properties"};

struct Nesting {
    int change = 0, deepest = 0;
    bool in_string = false;
};

Nesting nesting_of(std::string_view json) {
    Nesting nesting;
    for (std::size_t at = 0; at < json.size(); ++at) {
        const char letter = json[at];
        if (letter == '"') nesting.in_string = !nesting.in_string;
        if (nesting.in_string) {
            at += letter == '\\';
        } else {
            nesting.change += (letter == '{' || letter == '[') - (letter == '}' || letter == ']');
            nesting.deepest = std::max(nesting.deepest, nesting.change);
        }
    }
    return nesting;
}

// Servers call their own words "message" too. A whole line starts with its time, or is JSON.
bool is_whole_line(std::string_view message) {
    return !message.empty() && (is_digit(message[0]) || message[0] == '{');
}

// In ISO 8601 and with a blank after it, as docker logs -t writes it. A number can count any unit since 1970.
std::string time_prefix_of(const Envelope& envelope) {
    for (const char* key : time_keys) {
        const auto value = envelope.find(key);
        if (value == envelope.end() || !value->is_primitive()) continue;
        std::string text = (value->is_string() ? value->get<std::string>() : value->dump()).substr(0, 64);
        if (text.size() >= 10 && made_of(text, "0123456789")) text.insert(10, ".");
        const auto stamp = find_stamp(text);
        if (!stamp || !stamp->offset) continue;
        const Micros time = stamp->local - *stamp->offset;
        return fmt::format("{}.{:06}Z ", format_date(time).replace(10, 1, "T"), time % second);
    }
    return {};
}

const Envelope* content_of(const Envelope& envelope) {
    for (const char* key : content_keys) {
        const auto value = envelope.find(key);
        if (value != envelope.end() && (value->is_string() || value->is_object())) return &*value;
    }
    const auto message = envelope.find("message");
    const bool fits = message != envelope.end() && message->is_string() &&
                      is_whole_line(message->get_ref<const std::string&>());
    return fits ? &*message : nullptr;
}

bool pass_content(const Envelope& envelope, const std::function<void(std::string_view)>& sink) {
    bool found = false;
    if (envelope.is_array()) {
        for (const Envelope& each : envelope) found |= pass_content(each, sink);
        return found;
    }
    const Envelope* content = content_of(envelope);
    if (content == nullptr) {
        for (const char* key : bundle_keys)
            found |= envelope.contains(key) && pass_content(envelope[key], sink);
        return found;
    }
    const std::string text = content->is_string() ? content->get<std::string>() : content->dump();
    const auto own = stamp_of_line(text);
    std::string prefix = (own && own->offset) || text.starts_with('\t') ? "" : time_prefix_of(envelope);
    for (const std::string_view line : split(text, '\n')) sink(std::exchange(prefix, {}).append(line));
    return true;
}

}  // namespace

bool open_envelope(std::string_view line, const std::function<void(std::string_view)>& sink) {
    if (!line.starts_with('{') && !line.starts_with("[{")) return false;
    // Parsing is slow, and most JSON lines are a server's own.
    const auto has_key = [&](const char* key) { return contains(line, fmt::format("\"{}\"", key)); };
    const std::string_view message = field_in(line, "message");
    if (!is_whole_line(message) && std::ranges::none_of(content_keys, has_key)) return false;
    if (nesting_of(line).deepest > deepest_envelope) return false;
    if (line.ends_with(',')) line.remove_suffix(1);
    return pass_content(Envelope::parse(line, nullptr, false), sink);
}

bool JsonJoiner::take(std::string_view line) {
    if (depth_ == 0 && line != "{" && line != "[{") return false;
    const Nesting nesting = nesting_of(line);
    const bool is_json = made_of(line.substr(0, 1), "\"{}[]") || !contains(line, " ");
    if (!is_json || nesting.in_string || text_.size() > largest_object) {
        *this = {};
        return false;
    }
    text_ += line;
    depth_ = std::max(depth_ + nesting.change, 0);
    return true;
}

std::optional<std::string> JsonJoiner::whole() {
    if (depth_ > 0) return std::nullopt;
    return std::exchange(text_, {});
}

}  // namespace wbt
