#include "userspace/servers/postgres/probes.h"

#include <fcntl.h>
#include <gelf.h>

#include <cstring>

#include "userspace/sys/files.h"

namespace wbt::postgres {
namespace {

constexpr std::uint32_t stapsdt_note = 3;

std::optional<std::uint64_t> file_offset(Elf* elf, std::uint64_t address) {
    GElf_Phdr segment;
    for (int index = 0; gelf_getphdr(elf, index, &segment) != nullptr; ++index) {
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0 && address >= segment.p_vaddr &&
            address - segment.p_vaddr < segment.p_filesz) {
            return address - segment.p_vaddr + segment.p_offset;
        }
    }
    return std::nullopt;
}

}  // namespace

std::vector<std::uint64_t> probe_offsets(const std::string& program, std::string_view name) {
    const UniqueFd file(open(program.c_str(), O_RDONLY | O_CLOEXEC));
    elf_version(EV_CURRENT);
    const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file.get(), ELF_C_READ, nullptr), elf_end);
    std::vector<std::uint64_t> offsets;
    if (!elf || gelf_getclass(elf.get()) != ELFCLASS64) return offsets;
    // A note holds three addresses (the probe's first), then the provider and the name.
    constexpr std::size_t addresses = 3 * sizeof(std::uint64_t);
    const std::string wanted = std::string("postgresql") + '\0' + std::string(name) + '\0';
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_NOTE) continue;
        Elf_Data* const data = elf_getdata(section, nullptr);
        GElf_Nhdr note;
        std::size_t owner = 0, body = 0;
        for (std::size_t at = 0; (at = gelf_getnote(data, at, &note, &owner, &body)) > 0;) {
            const std::string_view content(static_cast<const char*>(data->d_buf) + body, note.n_descsz);
            if (note.n_type != stapsdt_note || content.size() < addresses ||
                !content.substr(addresses).starts_with(wanted)) {
                continue;
            }
            std::uint64_t address = 0;
            std::memcpy(&address, content.data(), sizeof address);
            if (const auto offset = file_offset(elf.get(), address)) offsets.push_back(*offset);
        }
    }
    return offsets;
}

}  // namespace wbt::postgres
