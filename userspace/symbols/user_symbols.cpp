#include "userspace/symbols/symbols.h"

#include <bcc/bcc_syms.h>
#include <fmt/core.h>

#include <filesystem>

namespace wbt {

std::string UserSymbols::function_at(const Process& process, std::uint64_t address) {
    // Each cache holds the symbol tables of a process's libraries.
    constexpr std::size_t most_processes = 16;
    if (!caches_.contains(process.key)) {
        if (caches_.size() >= most_processes) caches_.clear();
        const auto pid = static_cast<int>(process.pid);
        caches_[process.key] = {bcc_symcache_new(pid, nullptr),
                                [pid](void* cache) { bcc_free_symcache(cache, pid); }};
    }
    bcc_symbol symbol{};
    if (bcc_symcache_resolve(caches_[process.key].get(), address, &symbol) == 0) {
        std::string name = symbol.demangle_name;
        bcc_symbol_free_demangle_name(&symbol);
        return name;
    }
    if (symbol.module == nullptr) return "?";
    return fmt::format("{}+{:#x}", std::filesystem::path(symbol.module).filename().string(), symbol.offset);
}

}  // namespace wbt
