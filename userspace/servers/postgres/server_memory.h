// The global variables of one of the server's processes, read without stopping it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "analysis/base/result.h"
#include "userspace/sys/files.h"

namespace wbt::postgres {

class ServerMemory {
  public:
    static Result<ServerMemory> of(pid_t pid);

    // Of a variable that the program exports. It is the same in all processes forked from one postmaster.
    std::optional<std::uint64_t> address_of(std::string_view symbol) const;

    // The kernel's mm->start_code, which moves with the addresses when the server is started again.
    std::uint64_t start_code() const { return start_code_; }

    // Fails unless all of it is there, and always once the process has gone, whoever has its number then.
    // It waits for a page that is swapped out.
    bool read(std::uint64_t address, std::span<std::byte> into) const;

    template <class T>
    std::optional<T> read(std::uint64_t address) const {
        static_assert(std::is_trivially_copyable_v<T>);
        T value{};
        if (!read(address, std::as_writable_bytes(std::span(&value, 1)))) return std::nullopt;
        return value;
    }

  private:
    struct Variable {
        std::size_t name = 0;  // where it starts in names_
        std::uint64_t address = 0;
    };

    Result<void> read_symbols(const UniqueFd& program, std::uint64_t entry_point);

    UniqueFd memory_;
    std::uint64_t start_code_ = 0;
    std::string names_;
    std::vector<Variable> variables_;
};

}  // namespace wbt::postgres
