#include "userspace/symbols/symbols.h"

#include <algorithm>
#include <charconv>
#include <fstream>

namespace wbt {
namespace {

struct Line {
    std::uint64_t address = 0;
    std::string_view name;  // empty unless it is a function
};

Line parse_line(std::string_view text) {
    Line line;
    const char* rest = std::from_chars(text.begin(), text.end(), line.address, 16).ptr;
    text = {rest, text.end()};
    if (text.size() < 4 || std::string_view("tTwW").find(text[1]) == std::string_view::npos) return line;
    text.remove_prefix(3);
    if (!text.starts_with("__pfx_") && !text.starts_with("__cfi_"))
        line.name = text.substr(0, text.find_first_of(".\t "));
    return line;
}

}  // namespace

KernelSymbols::KernelSymbols(std::istream&& kallsyms) {
    for (std::string text; std::getline(kallsyms, text);) {
        const Line line = parse_line(text);
        if (line.name.empty() || line.address == 0) continue;
        symbols_.push_back({line.address, static_cast<std::uint32_t>(names_.size()),
                            static_cast<std::uint32_t>(line.name.size())});
        names_ += line.name;
    }
    std::ranges::stable_sort(symbols_, {}, &Symbol::address);
}

bool KernelSymbols::visible() {
    std::ifstream kallsyms("/proc/kallsyms");
    for (std::string text; std::getline(kallsyms, text);) {
        if (const Line line = parse_line(text); !line.name.empty()) return line.address != 0;
    }
    return false;
}

std::string_view KernelSymbols::function_at(std::uint64_t address) const {
    // Further than this from any symbol lies a module that was loaded after we read the table.
    constexpr std::uint64_t largest_function = 1 << 16;
    const auto after = std::ranges::upper_bound(symbols_, address, {}, &Symbol::address);
    if (after == symbols_.begin() || address - after[-1].address > largest_function) return "?";
    return std::string_view(names_).substr(after[-1].name_at, after[-1].name_size);
}

}  // namespace wbt
