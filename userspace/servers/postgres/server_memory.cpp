#include "userspace/servers/postgres/server_memory.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <gelf.h>

#include <memory>

#include "analysis/base/text.h"
#include "analysis/base/units.h"

namespace wbt::postgres {
namespace {

// The cluster's owner chooses the program, and a sparse one can claim any size. The real tables are 300 KiB.
Elf_Data* table_in(Elf_Scn* section) {
    constexpr std::uint64_t largest_table = 32 * mib;
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr || header.sh_size > largest_table) return nullptr;
    Elf_Data* const data = elf_getdata(section, nullptr);
    return data != nullptr && data->d_buf != nullptr ? data : nullptr;
}

// Where the kernel put the program's first instruction; 0 when unknown.
std::uint64_t entry_point_in(const UniqueFd& auxiliary_vector) {
    Elf64_auxv_t entry{};
    while (read(auxiliary_vector.get(), &entry, sizeof entry) == sizeof entry) {
        if (entry.a_type == AT_ENTRY) return entry.a_un.a_val;
    }
    return 0;
}

// The 24th field after the name, which may itself hold spaces.
std::uint64_t start_code_in(std::string_view stat) {
    const auto fields = split(stat.substr(stat.rfind(')') + 1), ' ');
    return fields.size() < 24 ? 0 : leading_number<std::uint64_t>(fields[23]);
}

}  // namespace

Result<ServerMemory> ServerMemory::of(pid_t pid) {
    // Through one directory, all the files are of one process.
    const UniqueFd process(open(fmt::format("/proc/{}", pid).c_str(), O_PATH | O_CLOEXEC));
    if (!process) return fail_errno(errno, "cannot find the server's process");
    const auto file = [&](const char* name) {
        return UniqueFd(openat(process.get(), name, O_RDONLY | O_CLOEXEC));
    };
    ServerMemory memory;
    memory.memory_ = file("mem");
    if (!memory.memory_) return fail_errno(errno, "cannot read the server's memory");
    memory.start_code_ = start_code_in(read_from(file("stat"), 0));
    const std::uint64_t entry_point = entry_point_in(file("auxv"));
    if (memory.start_code_ == 0 || entry_point == 0) return fail("the server's process has ended");
    WBT_CHECK(memory.read_symbols(file("exe"), entry_point));
    return memory;
}

Result<void> ServerMemory::read_symbols(const UniqueFd& program, std::uint64_t entry_point) {
    const Failure unreadable = fail("the server's program has no readable table of symbols");
    // With a count of 0 the real one is elsewhere, and libelf would make room for billions of sections.
    Elf64_Ehdr header{};
    if (pread(program.get(), &header, sizeof header, 0) != sizeof header ||
        header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_shnum == 0) {
        return unreadable;
    }
    elf_version(EV_CURRENT);
    const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(program.get(), ELF_C_READ, nullptr), elf_end);
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
        GElf_Shdr table;
        if (gelf_getshdr(section, &table) == nullptr || table.sh_type != SHT_DYNSYM) continue;
        Elf_Data* const symbols = table_in(section);
        const Elf_Data* const names = table_in(elf_getscn(elf.get(), table.sh_link));
        if (symbols == nullptr || names == nullptr) break;
        names_.assign(static_cast<const char*>(names->d_buf), names->d_size);
        const std::uint64_t load_bias = entry_point - header.e_entry;
        GElf_Sym symbol;
        for (int index = 0; gelf_getsym(symbols, index, &symbol) != nullptr; ++index) {
            if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_shndx != SHN_UNDEF &&
                symbol.st_name < names_.size()) {
                variables_.push_back({symbol.st_name, symbol.st_value + load_bias});
            }
        }
        return {};
    }
    return unreadable;
}

std::optional<std::uint64_t> ServerMemory::address_of(std::string_view symbol) const {
    const std::string ended = std::string(symbol) + '\0';
    for (const Variable& variable : variables_) {
        if (std::string_view(names_).substr(variable.name).starts_with(ended)) return variable.address;
    }
    return std::nullopt;
}

bool ServerMemory::read(std::uint64_t address, std::span<std::byte> into) const {
    return pread(memory_.get(), into.data(), into.size(), static_cast<off_t>(address)) == std::ssize(into);
}

}  // namespace wbt::postgres
