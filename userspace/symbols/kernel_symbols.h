#pragma once

#include <cstdint>
#include <istream>
#include <string>
#include <string_view>
#include <vector>

namespace wbt {

// Names kernel functions. bcc's own lookup would give up without uid 0, whatever the capabilities.
class KernelSymbols {
  public:
    // Reads text in the form of /proc/kallsyms.
    explicit KernelSymbols(std::istream&& kallsyms);

    // False when the kernel hides the addresses from us.
    static bool visible();

    // The function that holds `address`, less compiler suffixes such as ".isra.0"; "?" if none does.
    std::string_view function_at(std::uint64_t address) const;

  private:
    struct Symbol {
        std::uint64_t address;
        std::uint32_t name_at, name_size;
    };
    std::vector<Symbol> symbols_;
    std::string names_;
};

}  // namespace wbt
