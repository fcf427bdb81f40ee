#pragma once

#include <cstdint>
#include <functional>
#include <istream>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>
#include "analysis/trace/entities.h"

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

// Names the functions of running processes, with bcc.
class UserSymbols {
  public:
    // "function", or "module+0xOFFSET", or "?" once the process has gone.
    std::string function_at(const Process& process, std::uint64_t address);

  private:
    std::map<std::uint64_t, std::unique_ptr<void, std::function<void(void*)>>> caches_;
};

}  // namespace wbt
