// The container: a magic line and a version, then checksummed, compressed chunks.
#pragma once

#include <cstdint>
#include <cstdio>
#include <optional>
#include <string>
#include <string_view>

namespace wbt::stored {

constexpr std::string_view magic{"\x89wbtrace\r\n\x1a\n"};
constexpr std::uint32_t format_version = 1;
constexpr std::size_t largest_chunk = 32 << 20;  // before compression

enum class ChunkKind : std::uint32_t { metadata = 1, events = 2, end = 3 };

struct Chunk {
    ChunkKind kind;
    std::string content;
};

std::string frame_preamble();
std::string frame_chunk(ChunkKind kind, std::string_view content);

// The format version of a file that starts with the magic.
std::optional<std::uint32_t> read_preamble(std::FILE* file);

// The next whole chunk, or nothing at the end. Adds the bytes that it had to pass over to `skipped`.
std::optional<Chunk> read_chunk(std::FILE* file, std::uint64_t& skipped);

}  // namespace wbt::stored
