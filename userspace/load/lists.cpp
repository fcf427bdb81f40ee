// The two options whose values are lists: --checkpoint-files and --writer.
#include <fmt/format.h>

#include <algorithm>

#include "analysis/base/text.h"
#include "userspace/load/options.h"

namespace wbt::load {
namespace {

constexpr std::size_t max_writers = 64;
constexpr std::uint64_t max_steps = 10'000'000;
constexpr Micros latest = 86400 * second;

Result<std::uint64_t> size_within(std::string_view text, std::uint64_t least, std::uint64_t most) {
    WBT_TRY(bytes, parse_size(trim(text)));
    if (bytes >= least && bytes <= most) return bytes;
    return fail_usage(
        fmt::format("'{}' is not from {} to {}", trim(text), spell_size(least), spell_size(most)));
}

Result<std::uint64_t> count_within(std::string_view text, std::uint64_t most) {
    const auto count = number_in<std::uint64_t>(trim(text));
    if (count && *count >= 1 && *count <= most) return *count;
    return fail_usage(fmt::format("'{}' is not a whole number from 1 to {}", trim(text), most));
}

Result<void> set_field(WriterOptions& writer, std::string_view name, std::string_view value) {
    if (name == "size") {
        WBT_TRY(bytes, size_within(value, data_page_size, 1024 * gib));
        writer.size = bytes;
    } else if (name == "run") {
        WBT_TRY(bytes, size_within(value, data_page_size, largest_direct_call));
        writer.run = bytes;
    } else if (name == "steps") {
        WBT_TRY(count, count_within(value, max_steps));
        writer.steps = count;
    } else if (name == "at" || name == "over") {
        WBT_TRY(time, parse_duration(value));
        if (time > latest) return fail_usage(fmt::format("'{}' is more than a day", value));
        (name == "at" ? writer.at : writer.over) = time;
    } else if (lists("blocks stops", name) && value.empty()) {
        writer.blocking = name == "blocks" ? Blocking::in_steps : Blocking::throughout;
    } else {
        return fail_usage(
            fmt::format("'{}' is not one of size=, at=, over=, steps=, run=, blocks, stops", name));
    }
    return {};
}

Result<WriterOptions> parse_writer(std::string_view text) {
    const std::vector<std::string_view> fields = split(text, ',');
    const std::string_view first = fields.empty() ? "" : trim(fields[0]);
    const auto* const method = std::ranges::find(writer_method_names, first);
    if (method == writer_method_names.end()) {
        return fail_usage(fmt::format("'{}' is not one of {}", first, fmt::join(writer_method_names, ", ")),
                          "fsync,size=40MB,at=2s");
    }
    WriterOptions writer{.method = static_cast<WriterMethod>(method - writer_method_names.begin())};
    for (std::size_t index = 1; index < fields.size(); ++index) {
        const std::string_view field = fields[index];
        const std::size_t equals = std::min(field.find('='), field.size());
        WBT_CHECK(set_field(writer, trim(field.substr(0, equals)),
                            trim(field.substr(std::min(equals + 1, field.size())))));
    }
    if (writer.size == 0) return fail_usage("a writer needs a size", "fsync,size=40MB,at=2s");
    return writer;
}

std::string spell_writer(const WriterOptions& writer) {
    std::string text =
        fmt::format("{},size={},at={}", writer_method_names[static_cast<std::size_t>(writer.method)],
                    spell_size(writer.size), spell_duration(writer.at));
    if (writer.over != 0) text += ",over=" + spell_duration(writer.over);
    if (writer.steps != 1) text += fmt::format(",steps={}", writer.steps);
    if (writer.run != 0) text += ",run=" + spell_size(writer.run);
    if (writer.blocking == Blocking::never) return text;
    return text + (writer.blocking == Blocking::in_steps ? ",blocks" : ",stops");
}

}  // namespace

Result<std::vector<FileShape>> parse_files(std::string_view text) {
    const std::string list = to_lower(trim(text));
    std::vector<FileShape> files;
    if (list == "none") return files;
    for (std::string_view entry : split(list, ',')) {
        const std::size_t times = entry.find('x');
        WBT_TRY(count, times == entry.npos ? 1 : count_within(entry.substr(0, times), max_data_files));
        entry.remove_prefix(times + 1);
        const std::size_t slash = entry.find('/');
        WBT_TRY(bytes, size_within(entry.substr(0, slash), data_page_size, largest_listed_file));
        WBT_TRY(run, slash == entry.npos ? 0 : size_within(entry.substr(slash + 1), data_page_size, gib));
        files.insert(files.end(), count, {bytes, run});
        if (files.size() > max_data_files)
            return fail_usage(fmt::format("the limit is {} files", max_data_files));
    }
    if (files.empty()) return fail_usage("the list is empty", "96MB,3x20MB/16kB, or none");
    return files;
}

std::string spell_files(const std::vector<FileShape>& files) {
    std::vector<std::string> entries;
    for (auto file = files.begin(); file != files.end();) {
        const auto next =
            std::find_if(file, files.end(), [&](const FileShape& other) { return other != *file; });
        entries.push_back((next - file > 1 ? fmt::format("{}x", next - file) : "") + spell_size(file->bytes) +
                          (file->run != 0 ? "/" + spell_size(file->run) : ""));
        file = next;
    }
    return files.empty() ? "none" : fmt::to_string(fmt::join(entries, ","));
}

Result<std::vector<WriterOptions>> parse_writers(std::string_view text) {
    const std::string list = to_lower(trim(text));
    std::vector<WriterOptions> writers;
    for (const std::string_view entry : split(list, ';')) {
        if (trim(entry) == "none") continue;
        WBT_TRY(writer, parse_writer(entry));
        writers.push_back(writer);
        if (writers.size() > max_writers)
            return fail_usage(fmt::format("the limit is {} writers", max_writers));
    }
    return writers;
}

std::string spell_writers(const std::vector<WriterOptions>& writers) {
    std::string text;
    for (const WriterOptions& writer : writers) text += (text.empty() ? "" : ";") + spell_writer(writer);
    return text.empty() ? "none" : text;
}

}  // namespace wbt::load
