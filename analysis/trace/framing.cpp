#include "analysis/trace/framing.h"

#include <zlib.h>
#include <zstd.h>

#include <array>
#include <bit>
#include <cstring>

namespace wbt::stored {
namespace {

static_assert(std::endian::native == std::endian::little, "headers are stored as they are in memory");

struct ChunkHeader {
    std::array<char, 4> marker{'W', 'B', 'T', 'C'};
    ChunkKind kind{};
    std::uint32_t stored_size = 0;
    std::uint32_t content_size = 0;
    std::uint32_t stored_crc = 0;
    std::uint32_t header_crc = 0;  // of the fields above
};
static_assert(sizeof(ChunkHeader) == 24);

template <class T>
std::string_view bytes_of(const T& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::uint32_t crc_of(std::string_view bytes) {
    return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::uint32_t crc_of(const ChunkHeader& header) {
    return crc_of(bytes_of(header).substr(0, offsetof(ChunkHeader, header_crc)));
}

bool is_sound(const ChunkHeader& header) {
    return header.marker == ChunkHeader{}.marker && header.header_crc == crc_of(header) &&
           header.content_size <= largest_chunk && header.stored_size <= ZSTD_compressBound(largest_chunk);
}

// Slides over damage a byte at a time until a sound header appears.
std::optional<ChunkHeader> find_header(std::FILE* file, std::uint64_t& skipped) {
    std::array<char, sizeof(ChunkHeader)> window{};
    const std::size_t got = std::fread(window.data(), 1, window.size(), file);
    if (got < window.size()) {
        skipped += got;
        return std::nullopt;
    }
    while (!is_sound(std::bit_cast<ChunkHeader>(window))) {
        const int next = getc_unlocked(file);
        ++skipped;
        if (next == EOF) return std::nullopt;
        std::memmove(window.data(), window.data() + 1, window.size() - 1);
        window.back() = static_cast<char>(next);
    }
    return std::bit_cast<ChunkHeader>(window);
}

}  // namespace

std::string frame_preamble() {
    return std::string(magic).append(bytes_of(format_version));
}

std::string frame_chunk(ChunkKind kind, std::string_view content) {
    std::string stored(ZSTD_compressBound(content.size()), '\0');
    stored.resize(ZSTD_compress(stored.data(), stored.size(), content.data(), content.size(), 1));
    ChunkHeader header{.kind = kind,
                       .stored_size = static_cast<std::uint32_t>(stored.size()),
                       .content_size = static_cast<std::uint32_t>(content.size()),
                       .stored_crc = crc_of(stored)};
    header.header_crc = crc_of(header);
    return std::string(bytes_of(header)) + stored;
}

std::optional<std::uint32_t> read_preamble(std::FILE* file) {
    std::string start(magic.size(), '\0');
    std::uint32_t version = 0;
    if (std::fread(start.data(), start.size(), 1, file) != 1 || start != magic) return std::nullopt;
    if (std::fread(&version, sizeof version, 1, file) != 1) return std::nullopt;
    return version;
}

std::optional<Chunk> read_chunk(std::FILE* file, std::uint64_t& skipped) {
    while (const auto header = find_header(file, skipped)) {
        std::string stored(header->stored_size, '\0');
        stored.resize(std::fread(stored.data(), 1, stored.size(), file));
        if (stored.size() == header->stored_size && crc_of(stored) == header->stored_crc) {
            std::string content(header->content_size, '\0');
            if (ZSTD_decompress(content.data(), content.size(), stored.data(), stored.size()) ==
                content.size()) {
                return Chunk{header->kind, std::move(content)};
            }
        }
        skipped += sizeof(ChunkHeader) + stored.size();
    }
    return std::nullopt;
}

}  // namespace wbt::stored
